"""A miniature data set in each published layout, and the examples that it should give."""

from geodit.boxes import Box

WIDE = (200, 100)
CAR = (20, 10, 60, 50)
CORNERS = [0.1, 0.3, 0.2, 0.1, 0.3, 0.3, 0.2, 0.5]
ORIENTED = (
    "<robndbox><x_left_top>20</x_left_top><y_left_top>30</y_left_top><x_right_top>40</x_right_top>"
    "<y_right_top>10</y_right_top><x_right_bottom>60</x_right_bottom><y_right_bottom>30</y_right_bottom>"
    "<x_left_bottom>40</x_left_bottom><y_left_bottom>50</y_left_bottom></robndbox>"
)
TURNED = "<robndbox><cx>40</cx><cy>30</cy><w>40</w><h>20</h><angle>1.5707963268</angle></robndbox>"
UPRIGHT = "<bndbox><xmin>20</xmin><ymin>10</ymin>\n<xmax>60</xmax><ymax>50</ymax></bndbox>"


def xml(*objects):
    body = "".join(f"<object><name>car</name>{text}</object>\n" for text in objects)
    return f"<annotation>\n<filename>a.jpg</filename><owner><name>me</name></owner>\n{body}</annotation>"


def talk(*turns):
    return [
        {
            "image": "a.jpg",
            "conversations": [
                {"from": ("human", "gpt")[at % 2], "value": text} for at, text in enumerate(turns)
            ],
        }
    ]


def caption(*answers, **more):
    return {"task": "caption", "answers": answers, **more}


def ask(prompt, answer, **more):
    return {"task": "ask", "prompt": prompt, "answers": (answer,), **more}


def classify(label, **more):
    return {"task": "classify", "answers": (label,), **more}


def ground(prompt, *bboxes, label="", **more):
    return {"task": "ground", "prompt": prompt, "boxes": tuple(Box(label, bbox) for bbox in bboxes), **more}


def detect(*bboxes, label="car", **more):
    return {"task": "detect", "boxes": tuple(Box(label, bbox) for bbox in bboxes), **more}


def rsvqa(prefix, *pairs):
    questions = [
        {"id": at, "img_id": "a", "type": kind, "question": "How?", "answers_ids": [at], "active": True}
        for at, (kind, _) in enumerate(pairs)
    ]
    answers = [{"id": at, "answer": answer, "active": True} for at, (_, answer) in enumerate(pairs)]
    inactive = {"id": len(pairs), "active": False}
    return {
        f"{prefix}_questions.json": {"questions": [*questions, inactive]},
        f"{prefix}_answers.json": {"answers": [*answers, inactive]},
    }


COCO_IMAGES = [{"id": 7, "file_name": "a.jpg"}, {"id": 8, "file_name": "b.jpg"}]
SENTENCES = [{"raw": "A port ."}, {"raw": "A port ."}, {"raw": " ."}]
REFGEO = '{"image_id": "a.jpg", "question": "the car", "bbox": [20, 10, 60, 50]}'
VRSBENCH = {"image_id": "a.png", "question": "the car", "type": "ref", "ground_truth": "{<10><10><30><50>}"}

# Each is named for its layout, and has its annotation files and the examples that they give.
SETS = {
    "karpathy": (
        {"dataset.json": {"images": [{"filename": "a.tif", "split": "restval", "sentences": SENTENCES}]}},
        [caption("A port .", "A port .", " .", split="train")],
    ),
    "nwpu-captions": (
        {"nwpu.json": {"port": [{"filename": "a.jpg", "split": "test", "raw": "One .", "raw_1": "Two ."}]}},
        [caption("One .", "Two .", split="test")],
    ),
    "skyscript": (
        {"Sky_val_5K.csv": 'filepath,title,title_multi_objects\nimages2/a.jpg,dam,"dam, road"\nb.jpg,x,x\n'},
        [caption("dam", "dam, road", split="val"), caption("x", split="val")],
    ),
    "skyscript with a row per caption": (
        {"captions.csv": "image,caption\na.jpg,one\nb.jpg,two\na.jpg,one\n"},
        [caption("one", "one"), caption("two")],
    ),
    "coco captions": (
        {
            "annotations/captions_val2017.json": {
                "images": COCO_IMAGES,
                "annotations": [{"image_id": 7, "caption": "one"}, {"image_id": 7.0, "caption": "two"}],
            }
        },
        [caption("one", "two", split="val")],
    ),
    "coco instances": (
        {
            "instances.json": {
                "images": COCO_IMAGES,
                "categories": [{"id": 3, "name": "car"}],
                "annotations": [
                    {"image_id": 7, "category_id": 3, "bbox": [20, 10, 40, 40], "iscrowd": 0},
                    {"image_id": 7, "category_id": 3, "bbox": [0, 0, 99, 99], "iscrowd": 1},
                ],
            }
        },
        [detect(CAR), detect()],
    ),
    "labels": (
        {"labels.csv": "filename,label,split\na.jpg,Port,Train\nb.jpg,port,valid\nc.jpg,,test\na,port,\n"},
        [classify("port", split="train"), classify("port", split="val"), classify("port")],
    ),
    "rsivqa": (
        {"vqa_test.txt": "a.tif:How many  in the picture?two\n\na.tif:Does this picture contain trees?no \n"},
        [
            ask("How many  in the picture?", "two", kind="count", split="test"),
            ask("Does this picture contain trees?", "no", kind="presence", split="test"),
        ],
    ),
    "rsvqa high resolution": (
        rsvqa(
            "USGS_split_test_phili", ("count", "12"), ("area", "0m2"), ("area", "10m2"), ("area", "1001m2")
        ),
        [
            ask("How?", "12", kind="count", split="test_phili"),
            *(
                ask("How?", answer, kind="area", split="test_phili")
                for answer in ("0m2", "between 0m2 and 10m2", "more than 1000m2")
            ),
        ],
    ),
    "rsvqa low resolution": (
        rsvqa("LR_split_val", ("count", "0"), ("count", "11"), ("count", "1000")),
        [
            ask("How?", answer, kind="count", split="val")
            for answer in ("0", "between 10 and 100", "between 100 and 1000")
        ],
    ),
    "refgeo": (
        {"metainfo/avvg_test.jsonl": f"{REFGEO}\n{REFGEO}\n"},
        [ground("the car", CAR, split="test")] * 2,
    ),
    "voc": (
        {
            "Annotations/a.xml": xml(UPRIGHT, ORIENTED, TURNED),
            "Annotations/b.xml": xml(),
            "ImageSets/Main/train.txt": "a\n",
            "ImageSets/Main/trainval.txt": "a\n",
            "ImageSets/Main/test.txt": "b\n",
        },
        [detect(CAR, CAR, (30, 10, 50, 50), split="train"), detect(split="test")],
    ),
    "dior-rsvg": (
        {
            "Annotations/a.xml": xml(*(f"{UPRIGHT}<description>car {n}</description>" for n in (0, 1))),
            "Annotations/b.xml": xml(f"{UPRIGHT}<description>car 2</description>"),
            "train.txt": "0\n2\n",
            "test.txt": "1\n",
        },
        [
            ground(f"car {n}", CAR, label="car", split=split)
            for n, split in enumerate(("train", "test", "train"))
        ],
    ),
    "yolo": (
        {
            "labels/val/a.txt": "1 0.2 0.3 0.2 0.4\n1 " + " ".join(map(str, CORNERS)),
            "labels/val/b.txt": "",
            "data.yaml": "path: .\nnames:\n  0: no\n  1: car\n",
        },
        [detect(CAR, CAR, split="val"), detect(split="val")],
    ),
    "yolo with a list of classes": (
        {"labels/a.txt": "1 0.2 0.3 0.2 0.4\n", "labels/classes.txt": "ship\ncar\n"},
        [detect(CAR)],
    ),
    "dota": (
        {
            "labelTxt/a.txt": "gsd:null\n\n20 30 40 10 60 30 40 50 car 1\n-5 0 9 0 9 120 0 9 car\n",
            "labelTxt/b.txt": "imagesource:GF\ngsd:0.3\n",
        },
        [detect(CAR, (0, 0, 9, 100)), detect()],
    ),
    "vhr10": (
        {"ground truth/a.txt": "( 20, 10),( 60, 50),10 \n"},
        [detect(CAR, label="vehicle")],
    ),
    "vrsbench": (
        {
            "Annotations_train/a.json": {
                "image": "a.png",
                "caption": "A car.",
                "qa_pairs": [{"question": "Colour?", "answer": "red", "type": "object color"}],
                "objects": [
                    {
                        "referring_sentence": "the car",
                        "obj_cls": "car",
                        "is_unique": True,
                        "obj_corner": CORNERS,
                    }
                ],
            }
        },
        [
            caption("A car.", split="train"),
            ask("Colour?", "red", kind="object color", split="train"),
            ground("the car", CAR, label="car", kind="unique", split="train"),
        ],
    ),
    "vrsbench-eval": (
        {
            "VRSBench_EVAL.json": [
                VRSBENCH,
                {**VRSBENCH, "unique": False, "obj_corner": [0.1, 0.9, 0.105, 0.9, 0.105, 1.02, 0.1, 1.02]},
                {**VRSBENCH, "type": "caption", "ground_truth": "A car."},
                {**VRSBENCH, "type": "object quantity", "question": "How many?", "ground_truth": 1},
            ]
        },
        [
            ground("the car", CAR, split="val"),
            ground("the car", (20, 90, 21, 100), kind="non-unique", split="val"),
            caption("A car.", split="val"),
            ask("How many?", "1", kind="object quantity", split="val"),
        ],
    ),
    "geochat": (
        {
            "instruct.json": talk(
                "<image>\n[refer] where is <p>2 cars</p> ?",
                "{<10><10><30><50>|<0>}<delim>{<10><20><30><40>|<90>}",
                "[identify] what is this {<10><10><30><50>|<0>}",
                "<p>1 red car</p>",
                "[grounding] describe this image",
                "There is <p>a car</p> {<10><10><30><50>|<0>} on a road.",
                "[vqa] Is it urban? A short answer to the question is",
                "yes",
                "Classify the given image in one of the following classes. Classes: port, road.",
                "road",
                "[refer] give me the location of the red car",
                "{<10><10><30><50>}",
            )
        },
        [
            ground("2 cars", CAR, (30, 10, 50, 50)),
            caption("1 red car", region=CAR),
            ground("a car", CAR),
            ask("Is it urban?", "yes"),
            classify("road"),
            ground("the red car", CAR),
            caption("There is a car on a road."),
        ],
    ),
    "mmrs": (
        {
            "mmrs.json": talk(
                "Please provide the horizontal bounding box coordinate of the region which is described as:"
                "the car in this remote sensing image",
                "[0.1,0.3,0.3,0.5].",
                "Please provide a short description for this region: [0.1,0.3,0.3,0.5]",
                "A car.",
                "Detect all objects shown in the image and describe using horizontal bounding boxes.",
                "There are two cars [0.1,0.3,0.3,0.5;0.1, 0.3,0.3,0.5] and a van [0.1,0.3,0.3,0.5] here.",
                "What is the category of this remote sensing image? Answer the question using a single word.",
                "Stadium.",
            )
        },
        [
            ground("the car", CAR),
            caption("A car.", region=CAR),
            ground("two cars", CAR, CAR),
            ground("a van", CAR),
            classify("Stadium"),
        ],
    ),
    "conversations": (
        {
            "llava.json": [
                {"conversations": [{"from": "human", "value": "Hello"}, {"from": "gpt", "value": "Hello"}]},
                *talk("Describe the image.", "One.", "How many? Answer in one word or a short phrase.", "4"),
                *talk("Provide a one-sentence caption.\n<image>", "Two."),
            ]
        },
        [ask("How many?", "4"), caption("One.", "Two.")],
    ),
}
