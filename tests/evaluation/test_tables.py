import pytest

from cbcd.core.errors import UsageError
from cbcd.evaluation.records import Query, Segment, Truth
from cbcd.evaluation.tables import read_run, read_truth

HEADER = "query_id,ref_id,query_start,query_end,ref_start,ref_end"


@pytest.fixture
def table(tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "table.csv").write_bytes(text.encode(encoding))
        return tmp_path / "table.csv"

    return write


@pytest.mark.parametrize(
    "text",
    [
        f"{HEADER}\n007,NA,1.5,70,3600,3668.5\nq2,,,,,\n",
        f"\ufeff{HEADER}\r\n\r\n007,NA,1.5,70,3600,3668.5\r\n,,,,,\r\nq2\r\n",
        f"sep=;\n{HEADER.replace(',', ';')}\n007;NA;1,500;70;3600;3668,500\nq2;;;;;\n",
        f"{HEADER}\n007,NA,0:01.5,01:10,1:00:00,61:08.5\nq2,,0,0,0,0\n",
        f'Answers, May\n\n{HEADER},x\n"007", NA ,"1,5",70,3600,"3668,5","a\nb"\n{HEADER},x\nq2\n',
        "Ref End\tREF_START\tQuery-End\tquery start\tRef ID\tQuery ID\n"
        "3668.5\t3600\t70\t1.5\tNA\t'007\n\t\t\t\t\tq2",
    ],
)
def test_tables_from_spreadsheets_read_alike(table, text):
    expected = Truth({"007": Query(), "q2": Query()}, [Segment("007", "NA", 1.5, 70, 3600, 3668.5)])
    assert read_truth(table(text)) == expected


def test_optional_columns_may_be_on_one_row_of_a_query(table):
    truth = read_truth(
        table(f"{HEADER},transform,query_seconds,copied\nq,r,0,1,0,1,T1,9,sound\nq,s,0,1,0,1\n")
    )
    assert truth.queries == {"q": Query("T1", 9)}
    assert [copy.copied for copy in truth.copies] == ["sound", "both"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("q,r,0,5,9,4", "line 2: ref_end is '4'; that lies before ref_start"),
        ("q,r,0,5,,4", "line 2: ref_start is empty"),
        ("q,r,0,5,0,nan", "line 2: ref_end is 'nan'"),
        ("q,r,0,1:75,0,5", "line 2: query_end is '1:75'; write seconds, mm:ss or hh:mm:ss"),
        ("q,r,-1,5,0,5", "negative"),
        ("q,none,,,,", "leave ref_id empty"),
        ("q,,0,5,0,5", "name the reference"),
        (",r,0,5,0,5", "must name its query"),
        ("q,r,0,5,0,5\nq,r,0,5,0,5", "line 3: an earlier row has the same copy"),
        ("q,r,0,5,5,5,0,5", "more cells than columns"),
        ('q,r,0,5,0,"1,200"', "thousands or decimals"),
        ('q,r,0,5.5,0,"1,200"', "one decimal mark"),
        ('q,"r,0,5,0,5\np,r,0,5,0,5', "quotation marks"),
        ("", "lists no query"),
    ],
)
def test_a_wrong_or_ambiguous_row_is_named_with_its_cause(table, rows, message):
    with pytest.raises(UsageError, match=message):
        read_truth(table(f"{HEADER}\n{rows}\n"))


def test_a_wrong_file_is_named_with_its_cause(table, tmp_path):
    with pytest.raises(UsageError, match="save it as CSV UTF-8"):
        read_truth(table(HEADER, "utf-16"))
    with pytest.raises(UsageError, match="lacks score"):
        read_run(table(HEADER))
    with pytest.raises(UsageError, match="no header"):
        read_run(table(""))
    with pytest.raises(UsageError, match="can't read"):
        read_run(tmp_path / "absent.csv")


def test_results_are_a_table_or_a_run_file_whatever_their_name(table):
    expected = [Segment("q", "r", 1, 3, 5, 7, 0.5)]
    assert read_run(table(f"{HEADER},score,speed\nq,r,1,3,5,7,0.5,1\n")).results == expected
    assert read_run(table("# by hand\nI run\r\nR\tq r 5 7 0.5 1\n")).results == expected
    assert read_run(table(f"{HEADER},score\n")).results == []
