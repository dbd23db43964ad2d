import pytest
import xlsxwriter

from bearingfast import Bearing, BearingfastError
from bearingfast.physics.catalogue import read_catalogue

ROWS = [
    ["Bearing", "n_balls", "Ball diameter (mm)", "Pitch diameter (mm)", "BPFI", "BPFO", "BSF"],
    ["SKF 1111-2RS", 9, 7.94, 39.04, "", "", ""],
    [2222, "", "", "", 5.4152, 3.5848, 2.3568],
    ["NU 333 É", 13, "", "", "", "", ""],
    [6203, 9, 7.94, 39.04, 5.415, 3.585, ""],
    ["doubled", "", "", "", 5.4152, 3.5848, 4.7135],
    ["FAG 4444", 8, "", "", "", "", ""],
    ["NSK 4444", 9, "", "", "", "", ""],
    ["twice", 8, "", "", "", "", ""],
    ["twice", 9, "", "", "", "", ""],
]


@pytest.fixture(params=["commas", "semicolons", "workbook"])
def catalogue(request, tmp_path):
    path = tmp_path / ("own.xlsx" if request.param == "workbook" else "own.csv")
    if request.param == "workbook":
        with xlsxwriter.Workbook(path) as book:
            sheet = book.add_worksheet()
            for place, row in enumerate(ROWS):
                sheet.write_row(place, 0, row)
    else:
        text = "\r\n".join(",".join(map(str, row)) for row in ROWS)
        european = text.replace(",", ";").replace(".", ",")
        path.write_text(text if request.param == "commas" else european, "utf-8-sig", newline="")
    return read_catalogue(path)


def test_each_row_gives_what_it_knows_and_comes_before_the_built_in_ones(catalogue):
    published = pytest.approx(Bearing.parse("6205").orders, rel=3e-4)
    for name in ("1111", "skf 1111-2rs", "2222 ZZ", 6203, "6205"):
        assert Bearing.parse(name, catalogue).orders == published
    assert Bearing.parse("nu333é", catalogue) == Bearing(n_balls=13)
    assert Bearing.parse("FAG 4444-2RS", catalogue).n_balls == 8


def test_a_bad_row_is_refused_only_when_it_is_used(catalogue):
    for name, message in [
        ("doubled", r"own\.\w+: line 6 .*twice the spin"),
        ("4444", "FAG 4444 or NSK 4444"),
        ("twice", "lines 9 and 10"),
        ("6309", "or in yours"),
        ("2223", "in yours, which has .2222.;"),
    ]:
        with pytest.raises(BearingfastError, match=message):
            Bearing.parse(name, catalogue)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,inner\nx,5", "no header row names bearing"),
        ("bearing,price\n6205,3", "no bearing's figures"),
        ("bearing,ball_diameter_in,pitch_diameter_mm\nx,0.3,39", "different units"),
    ],
)
def test_a_table_that_is_no_catalogue_is_refused(tmp_path, text, message):
    (tmp_path / "own.csv").write_text(text)
    with pytest.raises(BearingfastError, match=f"own.csv.*{message}"):
        read_catalogue(tmp_path / "own.csv")
