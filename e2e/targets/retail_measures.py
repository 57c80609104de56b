"""What some measures of amattas/retail-demo should be, in DuckDB's SQL, for the period from `first` to `last`."""

VIEWS = """
create view periods as select year("Date") as year, month("Date") as month, min("Date") as first, max("Date") as last
    from dim_date group by grouping sets ((year("Date"), month("Date")), ());
create view receipts as select *, "Event Date" as day from fact_receipts;
create view lines as select l.*, r.day, p."Cost" as cost from fact_receipt_lines l
    join receipts r using ("Receipt ID") join dim_products p on p."ID" = l."Product ID";
create view orders as select *, "Event Date" as day from fact_online_order_headers;
create view order_lines as select l.*, o.day from fact_online_order_lines l join orders o using ("Order ID");
create view payments as select p.*, r.day from fact_payments p join receipts r using ("Receipt ID");
create view touches as select *, "Event Date" as day from fact_marketing_attribution;
create macro noon() as timestamp '{today}' + interval 12 hour;
"""

NOW = "day between first and last"
YEAR_TO_DATE = "day between date_trunc('year', last) and last"
LATEST_YEAR = '(select year(max("Event Timestamp")) from receipts)'


def total(value: str, table: str, when: str = NOW) -> str:
    return f"(select {value} from {table} where {when})"


def count(table: str, when: str = NOW) -> str:
    return total("nullif(count(*), 0)", table, when)


def sales(when: str = NOW) -> str:
    return total('sum("Extended Cents") / 100', "lines", when)


def online(when: str = NOW) -> str:
    return total('sum("Total Cents") / 100', "orders", when)


def both(when: str = NOW) -> str:
    every = '(select day, "Extended Cents" from lines union all select day, "Extended Cents" from order_lines)'
    return total('sum("Extended Cents") / 100', every, when)


def earlier(months: int) -> str:
    """The calendar ends in the middle of a month, and a selection that has that end moves to a whole month."""
    return f"day between first - interval {months} month and last_day(last - interval {months} month)"


def growth(now: str, before: str) -> str:
    return f"(coalesce({now}, 0) - {before}) / nullif({before}, 0)"


WEEK, WEEK_BEFORE = (f"day > last - interval {days + 7} day and day <= last - interval {days} day" for days in (0, 7))
COST = total('sum("Quantity" * cost)', "lines")
DECLINED = count("payments", f"{NOW} and \"Status\" = 'DECLINED'")
UNITS = total('sum("Quantity")', "lines")

MEASURES = {
    "Net Sales": sales(),
    "Total Units Sold": UNITS,
    "Line Cost": COST,
    "Gross Margin %": f"1 - {COST} / {sales()}",
    "Units per Receipt": f"{UNITS} / {count('receipts')}",
    "Average Basket Size": total('avg("Total Cents") / 100', "receipts"),
    "Total Returns": total('sum("Total Cents") / 100', "receipts", f"{NOW} and \"Receipt Type\" = 'RETURN'"),
    "Sales per Store": f"{sales()} / (select count(*) from dim_stores)",
    "Payment Decline Rate %": f"{DECLINED} / {count('payments')}",
    "Unattributed Purchases": count("touches", f"{NOW} and \"Attribution Status\" <> 'ATTRIBUTED'"),
    "Payment Reconciliation Variance": total('sum("Payment Cents" - "Total Cents") / 100', "touches"),
    "Avg Truck Dwell Minutes": total('weighted_avg("Average Dwell Minutes", "Trucks")', "truck_dwell_daily"),
    "Truck Dwell Breach Days": count("truck_dwell_daily", f'{NOW} and "Average Dwell Minutes" > 45'),
    "Zone Customers": total('sum("Customers")', "zone_dwell_minute", '"Timestamp"::date between first and last'),
    "High Risk Customers": total(
        'count(distinct "Customer ID")', "churn_predictions", "\"Risk Category\" in ('High', 'Very High')"
    ),
    "Stockout Risk SKU Count": total(
        'count(distinct ("Store ID", "Product ID", "Forecast Horizon Days"))', "stockout_risk", "true"
    ),
    "Total Inventory Value": total(
        'sum("On Hand" * "Cost")', "inventory_position_current, dim_products p", 'p."ID" = "Product ID"'
    ),
    "Churn Freshness (Hours)": total(
        "date_diff('hour', max(\"Prediction Date\"), noon())", "churn_predictions", "true"
    ),
    "Omnichannel Revenue": both(),
    "Store Sales MTD": sales("day between date_trunc('month', last) and last"),
    "Store Sales QTD": sales("day between date_trunc('quarter', last) and last"),
    "Store Sales YTD": sales(YEAR_TO_DATE),
    "Store Sales PY": sales(earlier(12)),
    "Store Sales YoY %": growth(sales(), sales(earlier(12))),
    "Store Sales PM": sales(earlier(1)),
    "Store Sales QoQ %": growth(sales(), sales(earlier(3))),
    "Store Sales PD": sales("day + interval 1 day between first and last"),
    "Store Sales 7D": sales(WEEK),
    "Store Sales WoW %": growth(sales(WEEK), sales(WEEK_BEFORE)),
    "Receipt Count YTD": count("receipts", YEAR_TO_DATE),
    "Online Sales YTD": online(YEAR_TO_DATE),
    "Online Sales YoY %": growth(online(), online(earlier(12))),
    "Omnichannel Revenue YTD": both(YEAR_TO_DATE),
    "Net Sales (Prior Year)": sales(f"year(day) = {LATEST_YEAR} - 1 and month(day) = coalesce(month, month(day))"),
}
