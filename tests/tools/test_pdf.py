import io

from PIL import Image

from fq.workspace.files.pdf import read_pages
from tests.support.model_server import call, say


def pdf_with(*placed, page=b"", catalog=b"", objects=b""):
    """One page, with each text at its x and y."""
    drawn = b"".join(b"BT /F 10 Tf %d %d Td (%s) Tj ET\n" % part for part in placed)
    return (
        b"\r\n%%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R%s>>endobj\n"
        b"2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
        b"3 0 obj<</Type/Page/Parent 2 0 R/Contents 4 0 R%s"
        b"/Resources<</Font<</F<</Subtype/Type1/BaseFont/Courier>>>>>>>>"
        b"endobj\n4 0 obj<</Length %d>>stream\n%s\nendstream endobj\n%strailer<</Root 1 0 R>>\n%%%%EOF"
    ) % (catalog, page, len(drawn), drawn, objects)


def test_values_stay_in_their_columns_and_a_forms_values_are_read():
    table = [(60, 700, b"Region"), (120, 700, b"Q1"), (180, 700, b"Q2"), (60, 688, b"South"), (180, 688, b"75")]
    second_column = [(300, 760, b"if total > 100:"), (324, 748, b"warn(total)")]
    field = b"5 0 obj<</Subtype/Widget/FT/Tx/T(name)/V(Ada)/Rect[0 0 9 9]>>endobj\n"
    data = pdf_with(
        *table, *second_column, page=b"/Annots[5 0 R]", catalog=b"/AcroForm<</Fields[5 0 R]>>", objects=field
    )
    assert read_pages(data, 1, 1, 1000).text.splitlines()[1:] == [
        "Region    Q1        Q2",
        "South               75",
        "if total > 100:",
        "    warn(total)",
        "[Form field name: Ada]",
    ]


def test_scanned_pages_come_as_images_a_few_at_a_time(fq, model):
    pages, file = [Image.new("RGB", (60, 600), (shade, 0, 0)) for shade in range(0, 250, 50)], io.BytesIO()
    pages[0].save(file, "PDF", save_all=True, append_images=pages[1:])
    fq.write("scan.pdf", b"\n" + file.getvalue())
    model.script(call("read_file", path="scan.pdf"), say("ok"))
    fq.code()
    assert "Read on with offset=5" in fq.results()[0] and fq.sent().count("data:image/jpeg;base64,") == 4
