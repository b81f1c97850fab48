"""arXiv's Atom API and its papers: one that has an HTML version, and an old one that has not."""

from aiohttp import web
from fpdf import FPDF

from tests.simulators.server import Server

PAPERS = {"2401.00001": "Lines Beat Means", "cs/0101001": "An Old Result"}
ENTRY = """<entry><id>http://arxiv.org/abs/{id}v2</id><published>2024-01-02T00:00:00Z</published>
<title>{title}</title><summary>  We fit a line.
It helps.</summary><author><name>Mei Lin</name></author><author><name>Ada Obi</name></author>
</entry>"""
PAGE = """<html><head><title>x</title><script>track()</script></head><body><nav>Menu</nav>
<h2>1 Method</h2><p>We fit
<math alttext="y=ax+b"><mi>y</mi></math> by least squares.</p>
<table><tr><td>mse</td><td>0.25</td></tr></table></body></html>"""


def pdf_of(text):
    pdf = FPDF()
    pdf.add_page()
    pdf.set_font("helvetica")
    pdf.cell(text=text)
    return bytes(pdf.output())


class Arxiv(Server):
    refusals = ()  # The Retry-After of each 429 that comes next.
    pdfs_sent = 0

    @property
    def settings(self):
        return {"arxiv_url": self.url, "arxiv_pause_seconds": 0.01}

    def routes(self):
        return [
            web.get("/api/query", self._query),
            web.get("/html/2401.00001", self._page),
            web.get("/pdf/cs/0101001", self._to_latest),
            web.get("/pdf/cs/0101001v2", self._pdf),
        ]

    async def _query(self, request):
        if self.refusals:
            wait, *self.refusals = self.refusals
            return web.Response(status=429, headers={"Retry-After": str(wait)})
        if search := request.query.get("search_query"):
            words = [term.removeprefix("all:").lower() for term in search.split(" AND ")]
            ids = [id for id in PAPERS if all(word in PAPERS[id].lower() for word in words)]
        else:
            ids = [id for id in PAPERS if id == request.query["id_list"]]
        entries = "".join(ENTRY.format(id=id, title=PAPERS[id]) for id in ids)
        feed = f'<feed xmlns="http://www.w3.org/2005/Atom">{entries}</feed>'
        return web.Response(text=feed, content_type="application/atom+xml")

    async def _page(self, request):
        return web.Response(text=PAGE, content_type="text/html")

    async def _to_latest(self, request):
        raise web.HTTPFound(f"{request.path}v2")

    async def _pdf(self, request):
        self.pdfs_sent += 1
        return web.Response(body=pdf_of("Means are old."), content_type="application/pdf")
