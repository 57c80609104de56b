"""Reading CSV."""

import gzip
import itertools
import random
from pathlib import Path

SERIALS = itertools.count()
TYPED = "i int, d double, m decimal(5,2), b boolean, day date, at timestamp"
DIRTY = "a,b\n1,x\n2\n3,y,z\nfour,w\n\n5,\n"


def put(*contents, ending=".csv"):
    folder = f"Files/csv/{next(SERIALS)}"
    Path("/lakehouse/default", folder).mkdir(parents=True)
    for index, content in enumerate(contents):
        data = content if isinstance(content, bytes) else content.encode()
        Path("/lakehouse/default", folder, f"{index}{ending}").write_bytes(data)
    return folder


def reads(*contents, schema=None, ending=".csv", **options):
    def case(spark):
        return spark.read.options(**options).csv(put(*contents, ending=ending), schema=schema)

    return case


def columns(*texts):
    """Each text holds one column's values, between bars."""
    rows = itertools.zip_longest(*(text.split("|") for text in texts), fillvalue="")
    return "".join(";".join(row) + "\n" for row in rows)


def each_as(kind, values, **options):
    lines = "".join(f"{value};{value}\n" for value in values.split("|"))
    return reads(lines, schema=f"text string, value {kind}", sep=";", **options)


def noise(seed, alphabet='ab ,,"""\\'):
    choose = random.Random(seed)
    return "".join(f"{n}," + "".join(choose.choices(alphabet, k=choose.randint(1, 8))) + "\n" for n in range(120))


def fails_late(frame):
    try:
        return frame.collect()
    except Exception as error:
        return [
            word for word in ("MALFORMED_RECORD_IN_PARSING", "FAILED_READ_FILE", "header") if word in str(error)
        ] != []


FOUR = "n int, a string, b string, c string"
case_no_header = reads("a,b\n1,2\n")
case_header = reads('a,b\r\n1,"x,y"\r\n,""\r\n', header=True)
case_odd_names = reads("a,A,,b.c, d,`e`,_c0\n1,2,3,4,5,6,7\n", header=True)
case_names_that_collide = reads("a,a,a1\n1,2,3\n", header=True)
case_only_a_header = reads("a,b\n", header=True, inferSchema=True)
case_empty_file = reads("", header=True)
case_empty_file_with_schema = reads("", schema="a int")
case_empty_file_among_others = reads("", "a\n1\n", header=True, inferSchema=True)
case_headers_that_differ = reads("a,b\n1,2\n3,4\n", "b,c\n5,6\n", header=True, inferSchema=True)
case_repeated_header = reads("a,b\n1,2\na,b\n3,4\n", header=True, inferSchema=True)
case_blank_lines = reads("\n\n  \na,b\n\n1,2\n \t\n,\n3,4", header=True)
case_blank_lines_of_one_column = reads('a\n\n1\n \n""\n2\n', header=True)
case_tabs = reads("a\tb\n\t\n1\t\n", sep="\\t", header=True)
case_long_separator = reads('a||b\n1||x|y\n2||"p||q"\n3\n', sep="||", header=True)
case_separator_outside_ascii = reads("a§b\né§ü\n", delimiter="§", header=True)
case_carriage_returns = reads("a,b\r1,2\r3,4\r", header=True)
case_line_separator = reads("a,b~1,x\ny~2,z~", lineSep="~", header=True)
case_comment = reads("#one\na,b\n#1,2\n3,#4\n #5,6\n", comment="#", header=True)
case_backslash_escapes = reads('"a\\"b","c\\\\","d\\e",f\\g,"h ""i"" j"\n')
case_doubled_quotes = reads('"a""b","c\\","""d""",""\n', escape='"')
case_other_quote = reads("'a,b',\"c\"\n", quote="'")
case_no_quote = reads('"a,b",c\n', quote="")
case_stray_quotes = reads(noise(1), schema=FOUR)
case_stray_doubled_quotes = reads(noise(2), schema=FOUR, escape='"')
case_stray_quotes_trimmed = reads(noise(3), schema=FOUR, ignoreLeadingWhiteSpace=True, ignoreTrailingWhiteSpace=True)
case_stop_at_closing_quote = reads('"a "b" c",d\n"e"f,g",h\n', unescapedQuoteHandling="STOP_AT_CLOSING_QUOTE")
case_skip_value_refused = reads('"a"b,c\n', unescapedQuoteHandling="SKIP_VALUE")
case_line_break_without_multiline = reads('a,b\n1,"x\ny"\n', header=True)
case_multiline = reads('a,"b\nc"\n1,"x\n\ny"\n\n \n2,"p""q"\n', header=True, multiLine=True, escape='"')
case_multiline_crlf = reads('a,b\r\n1,"x\r\ny"\r\n2,"p\nq"\r\n', header=True, multiLine=True, inferSchema=True)
case_multiline_unclosed = reads('a,b\n1,"x\n2,y\n', header=True, multiLine=True)
case_multiline_mark = reads("\ufeffa,b\n1,2\n", header=True, multiLine=True)
case_mark = reads('\ufeff"a",b\n1,2\n', header=True, inferSchema=True)
case_mark_without_header = reads("\ufeff1,2\n", inferSchema=True)
case_latin = reads("é,b\nü,ß\n".encode("latin-1"), header=True, encoding="ISO-8859-1")
case_bytes_that_are_not_utf8 = reads("a\nüber\n".encode("latin-1"), header=True)
case_utf16 = reads("é,b\r\nü,1\r\n".encode("utf-16"), header=True, encoding="UTF-16", multiLine=True)
case_utf16_by_lines = reads("a,b\nx,1\ny,2\n".encode("utf-16"), header=True, encoding="UTF-16")
case_gzip = reads(gzip.compress(b"a\n1\n"), ending=".csv.gz", header=True, inferSchema=True)
case_any_extension = reads("a\n1\n", ending=".dat", header=True)
case_null_value = reads('NA,"NA",,"",x\n1,2,3,4,NA\n', nullValue="NA", inferSchema=True)
case_empty_value = reads('"",,x\n', emptyValue="none")
case_white_space_kept = reads(' a , "b" ,1 , 2\n', inferSchema=True)
case_white_space_trimmed = reads(
    ' a , " b " ,1 , 2,  \n', inferSchema=True, ignoreLeadingWhiteSpace=True, ignoreTrailingWhiteSpace=True
)
case_ragged = reads(DIRTY, header=True)
case_ragged_inferred = reads("a,b\n1,2\n3\n4,5,x\n", header=True, inferSchema=True)
case_permissive = reads(DIRTY, header=True, schema="a int, b string")
case_corrupt_record = reads(DIRTY, header=True, schema="a int, _corrupt_record string, b string")
case_corrupt_record_named = reads(DIRTY, schema="a int, b string, bad string", columnNameOfCorruptRecord="bad")
case_corrupt_record_of_wrong_type = reads(DIRTY, schema="a int, _corrupt_record int")
case_drop_malformed = reads(DIRTY, header=True, schema="a int, b string", mode="dropMalformed")
case_nested_type = reads("1\n", schema="a array<int>")
case_clean_with_schema = reads(
    "1,1.5,-1.25,TRUE,2024-02-29,2024-01-02 03:04:05.678\n,,,,,\n"
    '"2","1e3","3","false","0001-01-01",2024-01-02T03:04:05\n',
    schema=TYPED,
)
case_ints = each_as("int", "1|+1|-0|007| 1|1 |1.0|1e2|2147483647|2147483648|-2147483648|0x1F|1,000|x")
case_bytes = each_as("tinyint", "127|128|-128")
case_doubles = each_as("double", "1| 1.5 |.5|5.|1e3|1E400|1d|2F|NaN|nan|Inf|-Inf|Infinity|inf|1,5|+2|x")
case_floats = each_as("float", "1.1|1e50|nil", nanValue="nil")
case_decimals = each_as("decimal(5,2)", "1|1.005|-1.005|999.995|1000|1,2.5|1e2| 1|.5|+3|x")
case_booleans = each_as("boolean", "true|False|1|t|yes| true")
case_dates = each_as(
    "date", "2024-01-02|2024-1-2|2023-02-29|2024-01|2024|2024-01-02 10:00|2024-01-02Tx| 2024-01-02|1/2/2024|20240102"
)
case_timestamps = each_as(
    "timestamp",
    "2024-01-02|2024-01-02 03:04|2024-1-2 3:4:5|2024-01-02T03:04:05Z|2024-01-02T03:04:05.1234567+02:00|2024-01-02 03"
    "|2024-01-02 03:04:05 UTC|2024-07-02 03:04:05 Europe/Paris|2024-01-02 03:04:05-0530|2024-01-02 24:00:00|x",
)
case_timestamps_in_a_zone = each_as(
    "timestamp", "2024-01-02 03:04:05|2024-03-31 02:30:00|2024-10-27 02:30:00", timeZone="Europe/Paris"
)
case_local_timestamps = each_as("timestamp_ntz", "2024-01-02 03:04:05|2024-01-02")
case_date_format = each_as("date", "02/01/2024|2/1/2024|31/02/2024|2024-01-02", dateFormat="dd/MM/yyyy")
case_date_format_with_names = each_as("date", "2-Jan-24|12-DEC-99|1-June-24", dateFormat="d-MMM-yy")
case_timestamp_format = each_as(
    "timestamp", "1/2/2024 12:05 AM|11/12/2024 3:05 pm|1/2/2024 13:05 PM", timestampFormat="M/d/yyyy h:mm a"
)
case_timestamp_format_with_offset = each_as(
    "timestamp", "20240102T030405.12+01:00|20240102T030405Z", timestampFormat="yyyyMMdd'T'HHmmss[.SSS]XXX"
)
NUMBERS = (
    "1|2",
    "1|2147483648",
    "1|9223372036854775808",
    "1|1.5",
    "1,000|2",
    "1e3",
    "007",
    "1|x",
    "|",
    "NaN|1",
    "1" * 40,
    "5.",
    "1D",
)
case_inferred_numbers = reads(columns(*NUMBERS), sep=";", inferSchema=True)
TIMES = (
    "2024-01-02",
    "2024-01-02|2024-01-02 03:04:05",
    "2024-01-02T03:04:05Z|2024-01-02",
    "2024-1-2",
    "2024-01",
    "2024-01-02|1",
)
case_inferred_times = reads(
    columns(*TIMES, "true|FALSE", "true|1", "2023-02-29", "1/2/2024"), sep=";", inferSchema=True
)
case_inferred_without_dates = reads(columns(*TIMES), sep=";", inferSchema=True, preferDate=False)
case_inferred_by_formats = reads(
    columns("02/01/2024", "02/01/2024 03:04", "02/01/2024|02/01/2024 03:04", "2024-01-02"),
    sep=";",
    inferSchema=True,
    dateFormat="dd/MM/yyyy",
    timestampFormat="dd/MM/yyyy HH:mm",
)


case_stray_quotes_multiline = reads('1,"a"b,c\n2,"d" ,"e\\"\nf"\n3, "g"\n', multiLine=True, schema=FOUR)
case_multiline_corrupt_record = reads(
    'a,b\n"x\ny",1\n2\n3,4\n', header=True, multiLine=True, schema="a int, b int, _corrupt_record string"
)
case_multiline_comment = reads('#a\n1,"x\n#y"\n#b\n', multiLine=True, comment="#")
case_line_feed_given = reads("a,b\r\n1,2\r\n", lineSep="\n", header=True)
case_null_value_in_header = reads("NA,b\n1,2\n", header=True, nullValue="NA")
case_null_value_with_schema = reads(
    'NULL,"",\n1,,NULL\n', schema="a int, b int, c string, _corrupt_record string", nullValue="NULL"
)
case_trailing_separators = reads("a,b,\n1,2,\n3,4\n", header=True, mode="DROPMALFORMED")
case_schema_narrower_than_file = reads("a,b\n1,2\n", header=True, schema="z int")
case_char_in_schema = reads("a\n", schema="a varchar(3)")
case_schema_not_null = reads("\n,1\n", schema="a int not null, b int")
case_long_fractions = each_as(
    "timestamp",
    "2024-01-02 03:04:05.1|2024-01-02 03:04:05|2024-01-02 03:04:05.1234",
    timestampFormat="yyyy-MM-dd HH:mm:ss.SSS",
)
case_compact_dates = each_as("date", "20240102|2024012|202401021", dateFormat="yyyyMMdd")
case_weekday_refused = each_as("timestamp", "Tue, 02 Jan 2024 03:04:05", timestampFormat="EEE, dd MMM yyyy HH:mm:ss")
case_inferred_mixtures = reads(
    columns(
        "1.5|2024-01-02",
        "2024-01-02 03:04:05|2024",
        "1|true",
        "-|1",
        "$1",
        "1.5|" + "9" * 20,
        "+1",
        "0.10",
        "1_0",
        "12-34",
        "1:2:3:4",
    ),
    sep=";",
    inferSchema=True,
)


def case_time_alone_is_a_timestamp(spark):
    return reads("12:30:00\n", inferSchema=True)(spark).dtypes


def case_fail_fast(spark):
    return fails_late(reads(DIRTY, header=True, schema="a int, b string", mode="FAILFAST")(spark))


def case_enforce_schema_off(spark):
    wrong, right = (
        reads("a,b\n1,2\n", header=True, schema=s, enforceSchema=False)(spark) for s in ("b int, a int", "A int, b int")
    )
    return fails_late(wrong), right
