import pytest

import factor

REPORT = """# Results

The table gives our results (in millions, except per share data):

| | 2023 | 2022 |
|---|--:|--:|
| Product revenue | $1,284.5 | $1,102.3 |
| **Total revenue** | **1,897.3** | **1,642.4** |
| Research | (231.4) | (205.9) |
| Net income (loss) | 138.7 | (28.4) |
| Earnings per share | $2.31 | $(0.48) |
| Margin | 7.3% | 5.1% |

The head office is in Dayton, Ohio. We had 4,310 staff.
"""


@pytest.fixture
def ask_with(model_that):
    """Asks about some texts, of a model that writes these worksheets."""
    count = 0

    def ask(worksheet, texts=None, question="What is it?", second=None, alone="", **options):
        nonlocal count

        def script(request):
            if request.role != "worksheet":
                return ""
            if not request.question.rstrip().endswith("Worksheet:"):
                return alone
            is_second = "Tornby" in request.preamble.instruction
            return (second if is_second and second else worksheet).replace("; ", "\n")

        count += 1
        documents = options.pop("document", None) or factor.Documents(
            texts=texts or {"report.md": REPORT}
        )
        return factor.ask(
            question, document=documents, model=model_that(script, f"m{count}"), **options
        )

    return ask
