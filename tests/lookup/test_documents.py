"""Files and folders, as people have them."""

import gzip
import os
from pathlib import Path

import pytest
from scripted_server import ScriptedServer

import factor

GRID = [
    ["$ million", "2023", "2022"],
    ["Freight", "1,310.0", "1,208.5"],
    ["Net result", "59.1", "(28.4)"],
]
NET = "net_result_2022 = 59.1; answer = net_result_2022"
NOWHERE = "openai/x@http://127.0.0.1:1/v1"


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding="utf-8")


def markdown(path):
    write(path, "\n".join(" | ".join(row) for row in [GRID[0], ["---"] * 3, *GRID[1:]]))


def csv(path):
    write(path, "\n".join(",".join(f'"{cell}"' for cell in row) for row in GRID))


def html(path):
    rows = "".join(
        "<tr>"
        + "".join(
            f"<td><b>{cell}</b><sup>1</sup>" if "(" in cell else f"<td>{cell}" for cell in row
        )
        for row in GRID
    )
    top = "<tr><td><th colspan=2>Year"
    write(path, f"<style>td {{ top: 4px }}</style>\n<h1>Results</h1>\n<table>{top}{rows}</table>")


def word(path, is_in_a_frame=False):
    import docx

    document = docx.Document()
    document.add_heading("Results")
    holder = document.add_table(1, 1).cell(0, 0) if is_in_a_frame else document
    table = holder.add_table(3, 3)
    for row, cells in zip(table.rows, GRID, strict=True):
        for cell, text in zip(row.cells, cells, strict=True):
            cell.text = text
    document.save(path)


def workbook(path):
    import openpyxl

    book = openpyxl.Workbook()
    for row in (
        ["Results"],
        [],
        ["$ million", 2023, 2022],
        ["Freight", 1310, 1208.5],
        [],
        ["Net result", 59.1, -28.4],
    ):
        book.active.append(row)
    book.create_sheet("Secret").sheet_state = "hidden"
    book["Secret"].append(["Bonus", 7777])
    book.save(path)


def pdf(path, grid=GRID):
    import matplotlib
    from matplotlib.figure import Figure

    figure = Figure()
    axes = figure.add_subplot()
    axes.axis("off")
    if grid:
        axes.table(grid, loc="center")
    with matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "save", "place"),
    [
        ("a.md", markdown, "a.md:4"),
        ("a.csv", csv, "a.csv:3"),
        ("a.html", html, "a.html:3"),
        ("a.docx", word, "a.docx, table 1"),
        ("b.docx", lambda path: word(path, is_in_a_frame=True), "b.docx, table 1"),
        ("a.xlsx", workbook, "a.xlsx, sheet Sheet"),
        ("a.pdf", pdf, "a.pdf, page 1"),
    ],
)
def test_each_format_is_read_with_its_table(ask_with, model_that, name, save, place):
    save(name)
    asked = ask_with(NET, document=name)
    assert (asked.answer, asked.status, asked.sources[0].place) == (
        "-28.4 million",
        "checked",
        place,
    )
    assert not any(text in model_that.requests[0].question for text in ("7777", "4px", "\x1e"))


@pytest.mark.slow
def test_a_glyph_with_no_character_is_no_number(ask_with, model_that):
    pdf("a.pdf")
    Path("a.pdf").write_bytes(Path("a.pdf").read_bytes().replace(b"/ToUnicode", b"/NoUnicode"))
    ask_with(NET, document="a.pdf")
    evidence = model_that.requests[0].question
    assert "\N{REPLACEMENT CHARACTER}" in evidence and "cid" not in evidence


@pytest.mark.slow
def test_a_pdf_with_no_text_says_so():
    pdf("scan.pdf", None)
    with pytest.raises(factor.FactorError, match="is a PDF with no text"):
        factor.Documents("scan.pdf")


@pytest.fixture
def folder():
    Path("repo/.git").mkdir(parents=True)
    write("repo/.gitignore", "*.private.txt\ndocs/\n")
    write("repo/docs/.gitignore", "drafts/\nsalary*\n!salary-bands.txt\n")
    for name in ("a.private.txt", "drafts/b.txt", "salary.txt", ".env", ".cache/c.txt", "id.json"):
        write(f"repo/docs/{name}", "SECRET")
    write("outside.txt", "SECRET")
    write("repo/docs/key.txt", "-----BEGIN OPENSSH PRIVATE KEY-----\nSECRET")
    Path("repo/docs/link.txt").symlink_to(".env")
    Path("repo/docs/up").symlink_to(Path.cwd())
    Path("repo/docs/logo.png").write_bytes(bytes(range(256)))
    Path("repo/docs/noise.txt").write_bytes(bytes(range(256)) * 8)
    os.mkfifo("repo/docs/pipe.txt")
    write("repo/docs/salary-bands.txt", "The fee is $80.")
    return "repo/docs"


def test_a_folder_gives_up_nothing_private(ask_with, model_that, folder):
    asked = ask_with("fee = 80", document=folder, db=f"{folder}/factor.db")
    assert (asked.answer, asked.read) == ("80", ["repo/docs/salary-bands.txt"])
    again = factor.Documents(folder)
    reasons = {Path(file).name: reason for file, reason in again.skipped}
    assert reasons == {
        **dict.fromkeys((".cache", ".env", ".gitignore"), "hidden"),
        **dict.fromkeys(("a.private.txt", "drafts", "salary.txt"), "in .gitignore"),
        **dict.fromkeys(("link.txt", "up"), "a link"),
        **dict.fromkeys(("id.json", "logo.png", "pipe.txt", "factor.db"), "not a document"),
        "key.txt": "a file with a private key",
        "noise.txt": "not text in a known encoding",
    }
    assert not any("SECRET" in request.question for request in model_that.requests)
    assert b"SECRET" not in Path(folder, "factor.db").read_bytes()


def test_a_dry_run_says_what_would_be_read_and_sends_nothing(cli, folder):
    with ScriptedServer(lambda call: pytest.fail("a call was sent")) as server:
        done = cli(
            "ask",
            "What is the fee?",
            "--document",
            folder,
            "--dry-run",
            "--model",
            f"openai/m@{server.url}",
        )
    assert done.code == 0 and "The fee is $80." in done.out and "SECRET" not in done.words
    assert "Read 1 document: repo/docs/salary-bands.txt." in done.words
    assert "Skipped (a link): repo/docs/link.txt, repo/docs/up." in done.words
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (bytes(range(256)) * 8, "is not text"),
        (b"%PDF-1.4 some text", "is damaged"),
        (b"a " * 10_000_001, "the limit is 20 MB"),
        (b"-----BEGIN RSA PRIVATE KEY-----", "private key"),
        (b" \n", "There is no text"),
        (None, "Cannot read"),
    ],
    ids=range(6),
)
def test_a_bad_document_is_refused_before_any_call(cli, data, words):
    if data is not None:
        Path("d.txt").write_bytes(data)
    done = cli("ask", "How many?", "--document", "d.txt", "--model", NOWHERE)
    assert done.code == 2 and words in done.words


def test_an_endless_file_is_refused_at_the_limit():
    with pytest.raises(factor.FactorError, match="the limit is 20 MB"):
        factor.Documents("/dev/zero")


def test_an_encoding_is_named_and_can_be_set(ask_with, model_that):
    Path("wide.txt").write_bytes("The fee is €80.".encode("utf-16"))
    assert "wide.txt: read as utf-16" in " ".join(factor.Documents("wide.txt").summary()).lower()
    Path("ru.txt").write_bytes("Крыша стоит 8400 рублей.".encode("cp1251"))
    asked = ask_with("крыша = 8400", document="ru.txt", encoding="cp1251")
    assert asked.sources[0].text == "Крыша стоит 8400 рублей."
    result = factor.run(
        "questions",
        input="ru.txt",
        encoding="cp1251",
        agent="direct",
        model=model_that(lambda _: "1"),
    )
    assert next(result.attempts()).problem.text.startswith("Крыша")
    with pytest.raises(factor.FactorError, match="is not in utf-8"):
        factor.Documents("ru.txt", encoding="utf-8")


FILLER = "".join(f"Shelf {n} was dusted and found in good order.\n\n" for n in range(6000))


@pytest.mark.parametrize(
    ("sentence", "question"),
    [
        ("Herr Weiß zahlt 8400.", "Was zahlt Weiß?"),
        ("İpek paid 8400.", "And İpek?"),
        ("The proﬁt was 8400.", "What was the profit?"),
        ("新屋顶的造价是8400元。", "屋顶的造价是多少？"),
    ],
)
def test_a_search_finds_a_word_however_it_is_written(ask_with, sentence, question):
    asked = ask_with("answer = 8400", {"a.txt": FILLER + sentence}, question)
    assert (asked.answer, asked.status) == ("8400", "unchecked")
    assert asked.attempt.reason == "under 1% of the text was read"


def test_a_row_that_a_search_finds_comes_with_its_header_and_caption(ask_with, model_that):
    rows = "".join(f"| Item {n} | {n}.5 | {n}.25 |\n" for n in range(200)).replace(
        "Item 150", "Turbines"
    )
    text = f"{FILLER}Stock, in thousands:\n\n| | 2023 | 2022 |\n|--|--|--|\n{rows}"
    asked = ask_with("turbines_2022 = 150.25", {"a.md": text}, "And turbines?")
    assert asked.answer == "150.25 thousand"
    assert "Stock, in thousands:\n| 2023 | 2022\nTurbines |" in model_that.requests[0].question


def test_the_evidence_fits_half_of_the_context(model_that):
    model = factor.Model(model_that(lambda _: "answer = not found"), context=600)
    asked = factor.ask(
        "Was a shelf dusted?", document=factor.Documents(texts={"a": FILLER[:9000]}), model=model
    )
    assert 200 < len(model_that.requests[0].question) < 1500
    replayed = factor.replay(asked.run)
    assert not replayed.missing and not replayed.changed


def test_a_document_is_stored_once_and_only_what_was_shown_leaves_the_store(ask_with, cli):
    texts = {"a.txt": f"{FILLER}The fee is $80.\n\nUNSHOWN words."}
    ask_with("fee = 80", texts, "What is the fee?")
    size = Path("runs/factor.db").stat().st_size
    asked = ask_with("fee = 80", texts | {"b.txt": "More."}, "And the fee?")
    assert Path("runs/factor.db").stat().st_size - size < len(FILLER) / 4
    assert len(cli("show", asked.run, "1").out) < 2000
    for name in ("a.jsonl", "a.bundle"):
        factor.export(asked.run, name)
    factor.export(asked.run, "calls.jsonl", format="calls")
    factor.export(asked.run, "whole.bundle", with_documents=True)
    assert "The fee is $80." in Path("calls.jsonl").read_text()
    assert "UNSHOWN" not in Path("a.jsonl").read_text() + Path("calls.jsonl").read_text()
    assert b"UNSHOWN" not in gzip.decompress(Path("a.bundle").read_bytes())
    assert "leaves the documents out" in cli("replay", "a.bundle").words
    whole = cli("replay", "whole.bundle")
    assert whole.code == 0 and "not driven" not in whole.words
    factor.delete("previous")
    assert not factor.replay(asked.run).missing
    factor.delete(asked.run, replies=True)
    assert b"UNSHOWN" not in Path("runs/factor.db").read_bytes()


def test_another_agent_is_shown_it_all_and_that_is_stored_once(model_that):
    documents, model = factor.Documents(texts={"a.txt": FILLER}), model_that(lambda _: "3")
    factor.ask("How many?", document=documents, model=model, agent="direct")
    size = Path("runs/factor.db").stat().st_size
    asked = factor.ask("And now?", document=documents, model=model, agent="direct")
    assert Path("runs/factor.db").stat().st_size - size < len(FILLER) / 4
    assert FILLER in model_that.requests[-1].question
    assert next(factor.load(asked.run).attempts()).problem == asked.attempt.problem


@pytest.mark.parametrize(("said", "status"), [("Dayton", "unchecked"), ("Leeds", "not_found")])
def test_factored_answers_only_from_the_documents(model_that, said, status):
    model = model_that(
        lambda request: "None." if request.role == "hops" else f"The answer is {said}."
    )
    documents = factor.Documents(texts={"a.txt": "It rained. The office is in Dayton."})
    asked = factor.ask("Where is the office?", document=documents, model=model, agent="factored")
    assert asked.status == status
    assert [each.text for each in asked.sources] == ["The office is in Dayton."] * (
        said == "Dayton"
    )


@pytest.mark.parametrize(
    ("reply", "code"), [("fee = 80", 0), ("answer = not found", 1), ("fee = 80\nfee = 90", 1)]
)
def test_the_exit_code_follows_the_status(cli, reply, code):
    write("a.txt", "The fee is $80. It was $90.")
    with ScriptedServer(lambda call: reply) as server:
        done = cli(
            "ask", "What is the fee?", "--document", "a.txt", "--model", f"openai/m@{server.url}"
        )
    assert done.code == code


def test_a_check_sees_the_sources(ask_with):
    def cites_the_contract(answer, sources):
        return None if {each.file for each in sources} == {"contract.txt"} else "Use the contract."

    texts = {"contract.txt": "The fee is $80.", "mail.txt": "We hoped for $70."}
    assert ask_with("fee = 80", texts, check=cites_the_contract).status == "checked"
    assert ask_with("fee = 70", texts, check=cites_the_contract, alone="70").status == "failed"


def test_html_is_read_as_it_looks(ask_with, model_that):
    write(
        "a.html",
        "<p hidden>UNSEEN</p><p>Now <s>UNSEEN</s> <span>$49</span><span>5 seats</span></p><table>"
        "<tr><td><td colspan=3>2024<tr><td>Net result<td>$<td>(30<td>)</table>",
    )
    assert ask_with("net_result_2024 = -30", document="a.html").answer == "-30"
    assert "Now $49 5 seats" in model_that.requests[0].question


@pytest.mark.parametrize("text", ['Item,Price\n"Monitor" 27 inch,200', "Item;Price\nDesk;1.200"])
def test_a_table_that_is_in_doubt_is_refused_or_in_a_folder_skipped(text):
    write("f/a.csv", text)
    write("f/b.txt", "Some words.")
    with pytest.raises(factor.FactorError, match="no table that can be read"):
        factor.Documents("f/a.csv")
    assert [each.file for each in factor.Documents("f").skipped] == ["f/a.csv"]


def test_a_table_that_goes_on_over_a_page_is_one_table(ask_with):
    from factor.lookup.documents.blocks import blocks_of
    from factor.lookup.documents.markdown import placed

    pages = [
        "| Name | Amount |\n| A | 1 |\n\nPage 1",
        "| Name | Amount |\n| B | 2 |",
        "| C | 3 |\n| D | 4 |",
    ]
    table, *_ = blocks_of("a.pdf", "".join(placed(f"page {n}", e) for n, e in enumerate(pages, 1)))
    assert [cell.source.place for cell in table.cells] == [f"a.pdf, page {n}" for n in (1, 2, 3, 3)]
