"""Expressions with ANSI mode off, each over the same few rows. A line is a case."""
# ruff: noqa: E501

from datetime import date, datetime
from decimal import Decimal

SCHEMA = "i int, n bigint, d double, m decimal(10,2), s string, num string, day date, at timestamp, b boolean, z int"
ROWS = [
    (
        7,
        3000000000,
        1.5,
        Decimal("12.35"),
        " Ab c-d ",
        "12",
        date(2024, 2, 29),
        datetime(2024, 2, 29, 13, 5, 9),
        True,
        0,
    ),
    (-3, -2, 1e10, Decimal("-0.50"), "é", " 1.75", date(2023, 1, 1), datetime(2023, 1, 1, 0, 0, 0, 120000), False, 1),
    (2147483647, 5, 0.00001, Decimal("100.00"), "", "x", date(1999, 12, 31), datetime(1999, 12, 31, 23, 59), True, 2),
    (None,) * 10,
]

EXPRESSIONS = """
i + 1 | i * 2 | -i | i / 2 | i / z | i % z | i div 2 | n / i | d / z | m / z | pmod(i, 5) | i + n | i + d | abs(i)
m + i | m * m | m / 3 | m / m | m * 1.5 | m + d | m % 2 | 1.0 / 3 | z / 3.0 | z * 100.0 / 7 | m / 100.0
round(d) | round(m, 1) | bround(d) | floor(d) | ceil(m) | pow(z, 2) | sqrt(i) | ln(i) | log(d)
log10(z) | sign(i) | greatest(i, d) | least(i, z, NULL)
num + 1 | num * 2 | num / 2 | num = 12 | num > 5 | z = '1' | z IN ('1', '2') | num IN (12, 13) | d > '1.2' | m = '100'
b = 1 | b = 'true' | b <> 0 | day = '2023-01-01' | day > '2023-06' | at >= '2023-01-01' | at > day | z BETWEEN '0' AND '1'
coalesce(i, s) | coalesce(i, d) | coalesce(day, '1900-01-01') | coalesce(at, '1900-01-01') | nvl(m, 0) | nullif(z, 0)
coalesce(s, 0) | if(b, i, s) | CASE WHEN b THEN 1 ELSE 'n' END | CASE WHEN b THEN 1 ELSE 2.5 END | nvl2(s, 1, 2)
CAST(num AS INT) | CAST(num AS BIGINT) | CAST(num AS DOUBLE) | CAST(num AS DECIMAL(5,1)) | CAST(num AS BOOLEAN)
CAST(n AS INT) | CAST(d AS INT) | CAST(m AS INT) | CAST(d AS DECIMAL(5,2)) | CAST(m AS DECIMAL(3,1)) | CAST(z AS BOOLEAN)
CAST(d AS STRING) | CAST(m AS STRING) | CAST(b AS STRING) | CAST(at AS STRING) | CAST(day AS STRING) | CAST(b AS INT)
CAST(CAST(d AS FLOAT) AS STRING) | CAST(at AS BIGINT) | CAST(at AS DOUBLE) | CAST(z AS TIMESTAMP) | CAST(at AS DATE)
CAST(day AS TIMESTAMP) | CAST(s AS DATE) | CAST(s AS TIMESTAMP) | CAST('2024-1-5' AS DATE) | CAST('2024-01-05T10:00:00Z' AS TIMESTAMP)
CAST(array(i, z) AS STRING) | CAST(struct(i, s) AS STRING) | CAST(map('k', z) AS STRING) | int(num) | double(num) | string(d)
try_cast(num AS INT) | CAST(s AS VARCHAR(2))
concat(s, i) | concat(s, d) | concat(m, day, at, b) | concat_ws('-', i, d, m, s, day, at, b) | concat_ws(',', array(s, num), s)
upper(s) | initcap(s) | trim(s) | trim(i) | ltrim(s) | length(s) | length(i) | substring(s, 2, 2) | substring(s, 0, 3)
substring(s, -3, 2) | substring(n, 1, 2) | substring(day, 1, 4) | left(s, 2) | right(s, 2) | lpad(z, 3, '0') | rpad(s, 3, '*')
replace(s, ' ', '_') | replace(day, '-', '') | translate(s, 'bc', 'X') | instr(s, 'b') | locate('c', s) | reverse(s) | repeat(s, 2)
split(s, ' ') | split(s, '-')[1] | split(s, '') | split_part(s, '-', 2) | substring_index(s, ' ', 2) | ascii(s) | upper(b)
regexp_replace(s, '([a-z])', '<$1>') | regexp_replace(s, '\\\\s+', '') | regexp_replace(i, '7', 'x') | regexp_extract(s, '([a-z])-', 1)
s LIKE '%b%' | i LIKE '7%' | s RLIKE '^\\\\s' | s ILIKE '%AB%' | contains(s, 'b') | startswith(num, '1')
format_number(d, 2) | format_string('%05d', z) | base64(s) | hex(i) | soundex(s) | levenshtein(s, 'abc') | encode(s, 'utf-8')
md5(s) | sha1(s) | sha2(s, 256) | crc32(s) | hash(i) | hash(s, day, at, m, d, b) | xxhash64(s, i, n) | xxhash64(m)
year(day) | month(at) | dayofweek(day) | weekday(day) | weekofyear(day) | dayofyear(day) | quarter(day) | hour(at) | second(at)
year('2024-03-01') | year(s) | last_day(day) | next_day(day, 'Mon') | date_add(day, 1) | date_add(at, 1) | date_sub(day, z) | add_months(day, 12)
datediff(day, '2023-01-01') | datediff(at, day) | months_between(day, '2023-01-15') | trunc(day, 'MM') | date_trunc('hour', at)
date_trunc('week', day) | day + 1 | day + INTERVAL 1 MONTH | at - INTERVAL 2 HOURS | timestampdiff(DAY, day, at) | timestampadd(HOUR, 1, at)
date_format(at, 'yyyy-MM-dd HH:mm:ss.SSS') | date_format(day, 'yyyyMMdd') | date_format(day, 'EEEE, d MMMM yy') | date_format(at, 'h:mm a')
date_format(day, 'E MMM') | date_format(day, 'Q') | date_format('2024-03-01', 'MM') | date_format(at, "yyyy-MM-dd'T'HH:mm:ssXXX")
to_date(s) | to_date(at) | to_date('05/03/2024', 'dd/MM/yyyy') | to_date(s, 'dd/MM/yyyy') | to_date('5/3/2024', 'd/M/yyyy') | to_date(20240305, 'yyyyMMdd')
to_date('2024-02-30') | to_timestamp(s) | to_timestamp('2024-03-05 10:11') | to_timestamp('2024-03-05T10:11:12.1234567Z') | to_timestamp(day)
to_timestamp('05-Mar-24 01:02 PM', 'dd-MMM-yy hh:mm a') | to_timestamp(s, 'yyyy') | unix_timestamp(at) | unix_timestamp('2024-03-05', 'yyyy-MM-dd')
unix_timestamp(s) | from_unixtime(z) | from_unixtime(n, 'yyyy') | from_utc_timestamp(at, 'Europe/Paris') | to_utc_timestamp(at, 'America/New_York')
make_date(2024, z, 1) | extract(YEAR FROM day) | date_part('second', at) | sequence(day, date_add(day, 1))
size(split(s, ' ')) | array(i, d) | array(i, s) | array_contains(array(z, 1), 1) | element_at(array(z), 2) | array(z)[3] | sort_array(array(i, z))
array_distinct(array(z, 1, 1)) | array_join(array(s, num), ';') | slice(array(i, z), 1, 1) | map('k', z)['x'] | transform(array(z), x -> x + 1)
to_json(struct(i, d, m, s, day, at, b)) | to_json(map('k', s)) | get_json_object('{"a":[1,{"b":2}]}', '$.a[1]') | from_json('{"a":"x"}', 'a int')
from_json(s, 'a int') | from_json('{"a":1,"b":[2]}', 'a string, b string') | named_struct('a', i).a | isnan(d) | typeof(m + 1)
sum(i) | sum(m) | sum(num) | avg(i) | avg(m) | avg(num) | min(s) | max(num) | count(DISTINCT b) | stddev(z) | variance(z) | median(z)
percentile_approx(z, 0.5) | percentile(z, 0.25) | sort_array(collect_set(z)) | max_by(s, z) | count_if(b) | bool_and(b) | corr(i, z) | sum(m) / count(*)
row_number() OVER (ORDER BY z) | rank() OVER (ORDER BY b) | lag(z) OVER (ORDER BY z DESC) | ntile(2) OVER (ORDER BY z) | sum(z) OVER (ORDER BY b)
last(s, true) OVER (ORDER BY z) | percent_rank() OVER (ORDER BY z) | avg(m) OVER (ORDER BY z ROWS 1 PRECEDING)
"""


def over_sample(text):
    def case(spark):
        spark.createDataFrame(ROWS, SCHEMA).createOrReplaceTempView("sample")
        return spark.sql(f"SELECT {text} AS v FROM sample")

    return case


for written in EXPRESSIONS.strip().replace("\n", " | ").split(" | "):
    globals()[f"case_{written}"] = over_sample(written)
