"""Asks each question of ../shared/data/documents, with the worksheet that a capable model writes.

With a model's name as its argument, it asks that model instead, and only reports.
"""

import asyncio
import json
import re
import sys
from fractions import Fraction
from pathlib import Path

import factor
from factor.checking.answers.labels import label_quantity

FOLDER = Path(__file__).resolve().parents[2] / "shared/data/documents"
NOT_FOUND = "answer = not found"
# By a piece of the question: its worksheet, with "; " between the lines.
WORKSHEETS = {
    "gross profit": "gross_profit_2021 = 635.4; answer = gross_profit_2021",
    "net income": "net_income_2022 = (28.4); answer = net_income_2022",
    "percentage change": "total_revenue_2023 = 1,897.3; total_revenue_2022 = 1,642.4; "
    "answer = (total_revenue_2023 - total_revenue_2022) / total_revenue_2022 * 100",
    "What share": "service_revenue_2023 = 612.8; total_revenue_2023 = 1897.3; "
    "answer = service_revenue_2023 / total_revenue_2023 * 100",
    "average research": "research_2023 = 231.4; research_2022 = 205.9; research_2021 = 188.3; "
    "answer = (research_2023 + research_2022 + research_2021) / 3",
    "staff": "headcount = 4,310; answer = headcount",
    "revenue in 2020": "total_revenue_2020 = 1,485.6; answer = total_revenue_2020",
    "auditor": NOT_FOUND,
    "city": NOT_FOUND,
    "monthly fee": "amended_monthly_fee = $13,500; answer = amended_monthly_fee",
    "Acme": "answer = select sum(amount) from invoices where customer = 'Acme Corp'",
    "overdue": "answer = select count(*) from invoices where status = 'overdue'",
    "largest": "answer = select max(amount) from invoices",
    "Widget": "quantity = 300; unit_price = 11.00; discount = 5%; shipping = 45; "
    "goods = quantity * unit_price; answer = if(goods > 2500, goods * (1 - discount), goods) "
    "+ if(goods > 5000, 0, shipping)",
    "operating profit": "revenue = 1.2; operating_costs = 950; answer = revenue - operating_costs",
    "Renovierung": "dach = 8.400; fenster = 3250; tür = 1.150 €; answer = dach + fenster + tür",
    "屋顶": "屋顶造价 = 8400; answer = 屋顶造价",
    "freight cost": "coils = 2.4; parts = 350; manuals = 12,500; rate = 0.80; "
    "answer = (coils * 1000 + parts + manuals / 1000) * rate",
    "days": "issued = 2024-03-10; paid = April 24, 2024; answer = days(issued, paid)",
    "balance": "deposit = 10000; rate = 4%; answer = deposit * (1 + rate) ^ 5",
    "refit": "racking = 48000; forklifts = 126500; contingency = racking - 15000; "
    "answer = racking + forklifts + contingency",
    "seats": "business_per_seat_monthly = 32; answer = 25 * business_per_seat_monthly * 12",
    "net result": "net_result_2022 = -28.4; answer = net_result_2022",
    "freight revenue": "freight_revenue_2022 = 1208.5; answer = freight_revenue_2022",
    "agency": "campaign_budget = 80000; fee_rate = 15%; answer = campaign_budget * fee_rate",
}


class Scripted(factor.Backend):
    async def complete(self, request, key):
        question = re.findall(r"Question: (.*)", request.question)[-1]
        (lines,) = [each for piece, each in WORKSHEETS.items() if piece in question]
        return factor.Reply(lines.replace("; ", "\n"))


def is_shown_as(answer, expected):
    """Return whether an answer is the expected one, to the places that this shows."""
    given, wanted = label_quantity(answer or ""), label_quantity(expected)
    places = len(re.sub(r"^[^.]*\.?|\D", "", expected))
    is_alike = given is not None and given.scale == wanted.scale
    return is_alike and abs(given.unscaled - wanted.unscaled) <= Fraction(1, 2 * 10**places)


def holds(asked, row):
    if row["answer"] is None:
        return asked.status == "not_found"
    if row.get("conflict"):
        answers = sorted(each.answer for each in asked.candidates)
        return asked.status == "disputed" and answers == sorted(row["answer"])
    return is_shown_as(asked.answer, row["answer"])


async def main(model=None):
    factor.register_model("scripted", Scripted)
    rows = [json.loads(e) for e in (FOLDER / "questions.jsonl").read_text("utf-8").splitlines()]
    held = 0
    for row in rows:
        document = FOLDER / row["document"]
        asked = await factor.aask(
            row["question"], document=document, model=model or "scripted/model"
        )
        is_passed = asked.status in ("checked", "unchecked") or not isinstance(row["answer"], str)
        held += (does_hold := holds(asked, row) and (is_passed or model is not None))
        mark = "ok" if does_hold else f"NOT {row['answer']}"
        print(f"{mark}: {row['question']} {asked.answer}, {asked.status}", flush=True)
    print(f"{held} of {len(rows)} rows hold")
    return held < len(rows) and model is None


if __name__ == "__main__":
    sys.exit(asyncio.run(main(*sys.argv[1:])))
