"""Names that Spark finds in any letter case, where Sail would pass over one that is spelled otherwise."""

from muslin_kernel.spark.files.options import setting_of


def as_spelled(name: str, known: list[str]) -> str:
    alike = [each for each in known if each.lower() == name.lower()]
    keeps = name in known or not alike or setting_of("spark.sql.caseSensitive", "false").lower() == "true"
    return name if keeps else alike[0]
