"""One reader per published layout."""

from geodit.datasets.layouts.class_folders import CLASS_FOLDERS
from geodit.datasets.layouts.coco import COCO_CAPTIONS, COCO_INSTANCES
from geodit.datasets.layouts.conversations import CONVERSATIONS
from geodit.datasets.layouts.dota import DOTA
from geodit.datasets.layouts.karpathy import KARPATHY
from geodit.datasets.layouts.label_table import LABEL_TABLE
from geodit.datasets.layouts.nwpu_captions import NWPU_CAPTIONS
from geodit.datasets.layouts.refgeo import REFGEO
from geodit.datasets.layouts.rsivqa import RSIVQA
from geodit.datasets.layouts.rsvqa import RSVQA
from geodit.datasets.layouts.skyscript import SKYSCRIPT
from geodit.datasets.layouts.vhr10 import VHR10
from geodit.datasets.layouts.voc import DIOR_RSVG, VOC
from geodit.datasets.layouts.vrsbench import VRSBENCH
from geodit.datasets.layouts.yolo import YOLO

LAYOUTS = (
    KARPATHY,
    NWPU_CAPTIONS,
    SKYSCRIPT,
    COCO_CAPTIONS,
    COCO_INSTANCES,
    LABEL_TABLE,
    CLASS_FOLDERS,
    RSIVQA,
    RSVQA,
    REFGEO,
    DIOR_RSVG,
    VOC,
    YOLO,
    DOTA,
    VHR10,
    *VRSBENCH,
    *CONVERSATIONS,
)
