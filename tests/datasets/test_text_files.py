import pytest

from geodit.datasets.tables import read_table
from geodit.datasets.text_files import read_json, read_json_lines, read_text
from geodit.errors import DataError

COLUMNS = {"image": ("image", "file_name"), "text": ("text",)}


def table(write, text):
    return read_table(write({"t.csv": text}) / "t.csv", COLUMNS)


@pytest.mark.parametrize(
    "text",
    [
        'image,text\na.png,"one, two"\nb.png,three\n',
        '\ufeffimage,text\r\na.png,"one, two"\r\nb.png,three',
        'image,text\ra.png,"one, two"\rb.png,three\r',
        "image;text\na.png;one, two\nb.png;three\n",
        "sep=;\nimage;text;;\na.png;one, two;;\n;;;\nb.png;three;;\n",
        "File Name\tTEXT\na.png\tone, two\n\nb.png\tthree\n",
        'Survey, 2024\n\n"image","text"\n a.png , "one, two" \nimage,text\nb.png,three\n',
        '"Notes, if any",FileName,text\n,a.png,"one, two"\nx,b.png,three\n',
        'The 5" survey\n"File\nname",text\na.png,"one, two"\nb.png,three\n',
        'n,text,image\n1,"one, two",a.png\n2,three,b.png\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(write, text):
    rows = [row.value for row in table(write, text)]
    assert rows == [{"image": "a.png", "text": "one, two"}, {"image": "b.png", "text": "three"}]


def test_rows_know_their_lines(write):
    assert [row.where[-6:] for row in table(write, 'Title\nimage,text\n\na,"x\ny"\nb,z\n')] == [
        "line 4",
        "line 6",
    ]


def test_an_absent_optional_column_is_empty(write):
    path = write({"t.csv": "image,text\na,x\n"}) / "t.csv"
    assert read_table(path, COLUMNS, {"score": ("score",)})[0].value["score"] == ""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.png,one\n", "no header with the columns 'image' and 'text'"),
        ("image,text\na,one, two\n", "line 2: has more cells"),
        ("image,text,\na,one, two\n", "line 2: has more cells"),
        ('image,text\na,x\nb,"one\nc,two\n', "line 3: a quoted cell"),
        ("image,text,Text\na,x,y\n", "line 1: two columns"),
        ("image,text\na,café\n".encode("cp1252"), "line 2: is not UTF-8"),
        ("image,text\na,x\n".encode("utf-16"), "save the file as UTF-8"),
    ],
)
def test_a_doubtful_table_is_refused(write, text, message):
    with pytest.raises(DataError, match=message):
        table(write, text)


def test_json_lines_know_their_lines(write):
    root = write({"a.jsonl": '\ufeff{"a": "x\u2028y"}\r\n\r\n[2]\r\n', "b.jsonl": "1\n\n{oops\n"})
    assert read_json_lines(root / "a.jsonl") == [(1, {"a": "x\u2028y"}), (3, [2])]
    with pytest.raises(DataError, match=r"b\.jsonl: line 3"):
        read_json_lines(root / "b.jsonl")


@pytest.mark.parametrize("text", ["", '{\n"a": 1,\n', "[" * 100_000, "9" * 5000], ids=len)
def test_broken_json_is_refused(write, text):
    with pytest.raises(DataError, match=r"a\.json: line \d"):
        read_json(write({"a.json": text}) / "a.json")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(DataError, match=r"none\.txt: can't be read"):
        read_text(tmp_path / "none.txt")
