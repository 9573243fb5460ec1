import gzip
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fq.core.errors import FqError
from fq.core.stop import Stop, Stopped
from fq.workspace.web.download import download
from fq.workspace.web.markdown import to_markdown
from fq.workspace.web.pages import fetch
from tests.support.model_server import call, say
from tests.support.user import KEY

PDF = (
    b"%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n"
    b"3 0 obj<</Type/Page/Parent 2 0 R/Contents 4 0 R/Resources<</Font<</F<</Subtype/Type1/BaseFont/Courier>>>>>>>>"
    b"endobj\n4 0 obj<</Length 28>>stream\nBT /F 9 Tf (In a PDF) Tj ET\n\nendstream endobj\n"
    b"trailer<</Root 1 0 R>>\nstartxref\n0\n%%EOF"
)


@pytest.fixture
def serve():
    servers, ended = [], threading.Event()

    def start(pages, address="127.0.0.1"):
        """A page is a status, headers and a body, or a function to call before never answering."""

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                server.asked.append(self.path)
                if callable(page := pages.get(self.path, (404, {}, b"No such page"))):
                    page()
                    ended.wait()
                    return
                self.send_response(page[0])
                for name, value in page[1].items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(page[2])

        server = ThreadingHTTPServer((address, 0), Handler)
        server.asked, server.url = [], f"http://{address}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        servers.append(server)
        return server

    yield start
    ended.set()
    for server in servers:
        server.shutdown()
        server.server_close()


def test_each_new_host_asks_and_a_page_comes_redacted_in_parts(fq, model, serve):
    html = f"<h1>Guide</h1><p>{KEY}</p>" + "".join(f"<p>Line {n} of it</p>" for n in range(2000))
    html += "<h2 id=last>The end</h2>"
    other = serve({"/paper": (200, {}, PDF)}, "127.0.0.2")
    site = serve(
        {
            "/": (301, {"Location": "/guide"}, b""),
            "/guide": (200, {"Content-Type": "text/html"}, html.encode()),
            "/away": (302, {"Location": f"{other.url}/paper"}, b""),
        }
    )
    model.script(
        call("call_tool", name="fetch_url", arguments={"url": site.url}),
        call("fetch_url", url=site.url, offset=23_000),
        call("fetch_url", url=f"{site.url}/away"),
        call("fetch_url", url=f"{site.url}/missing"),
        call("fetch_url", url=f"{site.url}/#last"),
        call("fetch_url", url=f"{other.url}/paper"),
        say("ok"),
    )
    fq.run("ask", "--approval", "focused", "go", code=3)
    assert not site.asked and "fetch_url" not in [tool["function"]["name"] for tool in model.requests[0]["tools"]]
    fq.run("approve", fq.last_run()["approval"]["id"], code=3)
    assert site.asked == ["/", "/guide"] and len(fq.results()) == 2
    fq.run("approve", "--always", fq.last_run()["approval"]["id"], code=3)
    assert not other.asked
    fq.run("approve", fq.last_run()["approval"]["id"])
    first, second, moved, missing, anchored, paper = fq.results()
    assert re.search(r"offset=\d+ The end", first) and anchored.startswith("<tool_output>\n## The end\n")
    assert "# Guide" in first and re.search(r"offset=2\d{4}\b", first) and "Line 1999 " not in first
    assert "Line 1999 " in second and f"{other.url}/paper" in moved and "404" in missing and "In a PDF" in paper
    assert KEY not in fq.sent() and KEY.encode() not in fq.stored_bytes()


@pytest.mark.parametrize(
    ("html", "text"),
    [
        (
            "<title>Café</title><nav>Menu</nav><main><a href=#top>¶</a><script>x()</script><ul><li>See <a href=../b>"
            '__init__</a><li><img alt=Plot src="data:image/png;base64,AA"></ul><pre>if a:\n  b</pre>',
            "# Café\n\n- See [__init__](http://127.0.0.1/x/b)\n- ![Plot]()\n\n```\nif a:\n  b\n```",
        ),
        ("<base href=/v2/><a href=b>10<sup>6&#x1b;</sup></a>", "[10^6](http://127.0.0.1/v2/b)"),
        (
            "<table><tr><th colspan=2>A<th>B<tr><td rowspan=2>x<td>1<td>int | None<tr><td>3<td>4</table>",
            "| A |  | B |\n| --- | --- | --- |\n| x | 1 | int \\| None |\n| x | 3 | 4 |",
        ),
        ("<table><tr><td class=linenos><pre>1\n2</pre><td><pre>if a:\n  b</pre></table>", "```\nif a:\n  b\n```"),
        (
            "<pre><code class=language-js><div>if (a)</div><div>  b<br></div>c</code></pre>",
            "```js\nif (a)\n  b\nc\n```",
        ),
        ("<pre>```\nx\n```</pre>", "````\n```\nx\n```\n````"),
        ("<math><msup><mi>x</mi><mn>2</mn></msup><annotation>x^2</annotation></math>", "$x^2$"),
        ("<iframe src=/real title=Guide></iframe>", '[Embedded page Guide](http://127.0.0.1/real "Guide")'),
    ],
    ids=["clutter", "base and power", "merged cells", "line numbers", "highlighted", "fence", "formula", "frame"],
)
def test_html_keeps_its_content_and_loses_the_rest(html, text):
    assert to_markdown(html, "http://127.0.0.1/x/y/a").text == text


TAGS = ("table", "tr", "td", "th", "pre", "code", "div", "sup", "math", "a", "p", "ul", "li", "iframe", "caption", "h1")
PIECES = [
    *(f"<{tag}>" for tag in TAGS),
    *(f"</{tag}>" for tag in TAGS),
    *("<td rowspan=2 colspan=x>", "<th colspan=3>", "<a id=here href='#'>", "<a href=http://[>", "<br>", "&#1;", "x"),
]


@given(st.lists(st.sampled_from(PIECES), max_size=30))
def test_no_tangle_of_tags_loses_the_text_before_it(pieces):
    article = to_markdown("<p>First</p>" + "".join(pieces), "http://127.0.0.1/", "here")
    assert article.text.startswith("First") and article.anchor <= len(article.text) and article.text.isascii()


@pytest.mark.parametrize(
    ("charset", "body", "text"),
    [
        ("", "<meta charset=shift_jis>日本語 ①".encode("cp932"), "日本語 ①"),
        ("; charset=iso-8859-1", "“5 €”".encode("cp1252"), "“5 €”"),
        ("", b"caf\xe9", "caf<0xE9>"),
        ("", b"<meta http-equiv=Refresh content='0; url=new'>", "Moved here"),
        ("", b"<meta http-equiv=refresh content='5; url=/'><meta charset=utf-16>Status", "Status"),
    ],
)
def test_a_page_is_read_as_a_browser_reads_it(serve, charset, body, text):
    site = serve({"/": (200, {"Content-Type": f"text/html{charset}"}, body), "/new": (200, {}, b"Moved here")})
    assert download(site.url).content.decode() == text


@pytest.mark.parametrize(
    ("page", "error"),
    [
        ((200, {"Content-Encoding": "gzip"}, gzip.compress(b"a" * (6 << 20))), "larger than 5 MB"),
        ((200, {"Content-Length": str(10**9)}, b"PK" * 500), "larger than 5 MB"),
        ((200, {"Content-Type": "application/zip; charset=utf-8"}, b"PK\0"), "application/zip, not text"),
        ((302, {"Location": "/"}, b""), "redirects more than"),
        ((302, {"Location": "file:///absent"}, b""), "not an http"),
    ],
    ids=["size", "announced size", "binary", "loop", "scheme"],
)
def test_what_cannot_be_read_is_named(serve, page, error):
    with pytest.raises(FqError, match=error):
        download(serve({"/": page}).url)


def test_a_silent_server_is_left_at_a_cancel_or_the_time_limit(serve):
    stop = Stop()
    site = serve({"/cancel": stop.set, "/slow": lambda: None})
    with pytest.raises(Stopped):
        fetch(f"{site.url}/cancel", {}, stop, seconds=1000)
    with pytest.raises(FqError, match="not read within"):
        fetch(f"{site.url}/slow", {}, Stop(), seconds=0.3)


def test_the_runs_proxy_is_used_but_not_for_this_machine(serve):
    proxy, site = serve({"http://docs.invalid/": (200, {}, b"by proxy")}), serve({"/": (200, {}, b"direct")})
    pages = [fetch(url, {"HTTP_PROXY": proxy.url}, Stop()).content for url in ("http://docs.invalid/", site.url)]
    assert pages == [b"by proxy", b"direct"]


def test_a_name_that_hides_this_machine_gets_no_request(serve):
    site = serve({})
    with pytest.raises(FqError, match="leads to the local address"):
        fetch(f"http://127.1:{site.server_port}/", {}, Stop())
    assert not site.asked
