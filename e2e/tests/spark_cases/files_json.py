"""Reading JSON."""

import itertools
from pathlib import Path

SERIALS = itertools.count()
REPLY = """{
  "value": [
    {"id": "a", "tags": [], "owner": {"name": "x", "since": "2024-01-02"}, "size": 1},
    {"id": "b", "tags": [{"k": 1}], "owner": null, "size": 2.5, "Extra": {}}
  ],
  "continuationToken": null
}"""
DIRTY = '{"a":1,"b":"x"}\n{"a":\n\n7\n{"a":"two","b":"y"}\n[{"a":3},{"a":4}]\n[]\n{}\nnull\n{"a":5} trailing\n'
LENIENT = """{'a':'it"s'}\n{a:1}\n{"a":/* c */2}\n{"a":007}\n{"a":"\\q"}\n{"a":"\t"}\n{"a":NaN}\n{"a":1,}\n{"a":0}\n"""


def reads(*contents, schema=None, **options):
    def case(spark):
        folder = f"Files/json/{next(SERIALS)}"
        Path("/lakehouse/default", folder).mkdir(parents=True)
        for index, content in enumerate(contents):
            data = content if isinstance(content, bytes) else content.encode()
            Path("/lakehouse/default", folder, f"{index}.json").write_bytes(data)
        return spark.read.options(**options).json(folder, schema=schema)

    return case


def each_as(kind, *values, **options):
    lines = "".join(f'{{"n":{n},"v":{value}}}\n' for n, value in enumerate(values))
    return reads(lines, schema=f"n int, v {kind}, _corrupt_record string", **options)


case_lines = reads('{"b":1,"a":"2024-01-02","C":true}\r\n{"b":2.5,"d":{"z":[1,2],"y":null},"é.x":"\\u00e9"}\n')
case_reply = reads(REPLY, multiLine=True)
case_replies = reads(REPLY, '{"value":[],"next":"u"}', "", multiLine=True)
case_empty_reply = reads('{"value": []}', multiLine=True)
case_array = reads('[\n{"a":1},\n{"b":[[1],[2.5,null]]}\n]', multiLine=True)
case_empty_array = reads("[]", multiLine=True)
case_empty_file = reads("")
case_lines_read_as_one = reads('{"a":1}\n{"a":2}\n', multiLine=True)
case_broken_document = reads('[{"a":1},\n{"a":', '{"a":2}', multiLine=True)
case_mark = reads('\ufeff{"a":1}\n{"a":2}\n')
case_mark_multiline = reads('\ufeff{"a":\n1}', multiLine=True)
case_utf16 = reads('{"a":\n"é"}'.encode("utf-16"), multiLine=True)
case_latin = reads('{"a":"é"}'.encode("latin-1"), multiLine=True, encoding="ISO-8859-1")
case_line_separator = reads('{"a":\n1}~{"a":2}', lineSep="~")
case_conflicts = reads('{"a":1,"b":{"x": 1.50},"c":[1,"x",{"y":2}],"d":true}\n{"a":"s","b":[1, 2],"c":[1e2],"d":1.0}\n')
case_conflicts_multiline = reads('[{"a": {\n "x": 1\n}}, {"a": "s"}]', multiLine=True)
case_nothing_to_go_by = reads('{"a":null,"b":[],"c":{},"d":[{}],"e":{"f":{}},"g":"","h":[null],"i":[[]]}\n')
case_empty_string_and_number = reads('{"a":"","b":"","n":1}\n', '{"a":1,"b":{"c":1},"n":2}\n')
case_big_numbers = reads('{"a":9223372036854775807,"b":9223372036854775808,"c":1e400,"d":%s}\n{"b":1}\n' % ("9" * 40))
case_repeated_key = reads('{"a":1,"b":0}\n{"a":2,"b":1,"b":2}\n', schema="a int, b int")
case_keys_alike_but_for_case = reads('{"a":1,"A":2}\n')
case_primitives_as_string = reads('{"a":1,"b":1.50,"c":true,"d":[1],"e":null}\n', primitivesAsString=True)
case_prefers_decimal = reads('{"a":1.50,"b":0.001}\n{"a":100,"b":12.5}\n', prefersDecimal=True)
case_drop_field_if_all_null = reads('{"a":null,"b":[],"c":{"d":null},"e":1,"f":""}\n', dropFieldIfAllNull=True)
case_infer_timestamp = reads('{"a":"2024-01-02T03:04:05Z","b":"x"}\n', inferTimestamp=True)
case_dirty = reads(DIRTY)
case_dirty_with_schema = reads(DIRTY, schema="a int, b string")
case_dirty_kept = reads(DIRTY, schema="a int, b string, bad string", columnNameOfCorruptRecord="bad")
case_dirty_dropped = reads(DIRTY, schema="a int, b string", mode="DROPMALFORMED")
case_dirty_dropped_inferred = reads(DIRTY, mode="DROPMALFORMED")
case_dirty_fails_fast = reads(DIRTY, mode="FAILFAST")
case_strict = reads(LENIENT)
case_stricter = reads(LENIENT, allowSingleQuotes=False, allowNonNumericNumbers=False)
case_lenient = reads(
    LENIENT,
    allowComments=True,
    allowUnquotedFieldNames=True,
    allowNumericLeadingZeros=True,
    allowBackslashEscapingAnyCharacter=True,
    allowUnquotedControlChars=True,
)
case_names_keep_their_case = reads('{"A":1,"b":2}\n', schema="a int, b int")
case_document_without_multiline = reads(REPLY, schema="value array<string>")
case_corrupt_member = reads(
    '[{"a":1},2]\n[{"a":1},null]\n[{"a":"x"},{"a":2}]\n', schema="a int, _corrupt_record string"
)
case_multiline_misfit = reads(
    '[{"a":"x","b":1},\n{"a":2}]', schema="a int, b int, _corrupt_record string", multiLine=True
)
case_cut_short = reads('{"a":1,"b":\n{"a":2,"b":3}', schema="a int, b int")
case_scalars_at_the_top = reads("[1,2]", '{"a":1}', multiLine=True)
case_ints = each_as("int", 1, 1.0, '"1"', '""', 2**31, "true", "null", "[1]")
case_doubles = each_as("double", 1, 1.5, '"1.5"', '"NaN"', '"-Infinity"', "1e2")
case_decimals = each_as("decimal(4,1)", 1, 1.25, '"1,2.5"', 1000, '"x"')
case_strings = each_as("string", 1, "1.50", "true", '{"a": [1]}', '""')
case_booleans = each_as("boolean", "true", '"true"', 1)
case_binary = each_as("binary", '"aGk="', '"!"')
case_dates = each_as("date", '"2024-01-02"', '"2024-01-02T03:04:05"', '"x"', 1, '""')
case_timestamps = each_as("timestamp", '"2024-01-02T03:04:05.1234567Z"', '"2024-01-02"', 86400, 1.5, '"x"')
case_date_format = each_as("date", '"02/01/2024"', dateFormat="dd/MM/yyyy")
case_arrays = each_as("array<int>", "[1,null]", '[1,"x"]', 1, "[]", "{}")
case_structs = each_as("struct<a:int,b:date>", '{"a":1,"c":2}', '{"a":"x","b":"2024-01-02"}', "[]", "{}")
case_arrays_of_structs = each_as("array<struct<a:int,b:int>>", '[{"a":1},{"a":"x","b":2}]', '{"a":1}', "[null]")
case_maps = each_as("map<string,int>", '{"a":1,"b":null}', '{"a":"x","b":2}', "{}", "[]")
