"""Who reaches the screen. Every request here goes to a server that the test started."""

import http.client
import ssl
from urllib.parse import urlsplit

import psutil
from support import run

SAVE = "call/claim?assignment=a1&notebook=work&cell=why"


def status(link, method="GET", context=None, **headers):
    address = urlsplit(link)
    if context:
        server = http.client.HTTPSConnection(address.netloc, context=context)
    else:
        server = http.client.HTTPConnection(address.netloc)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    body = "{}" if method == "POST" else None
    server.request(method, f"{address.path}?{address.query}", body, headers)
    return server.getresponse().status


def test_it_needs_the_link_and_refuses_other_sites(unmarked, start):
    server, link = start(unmarked)
    listening = psutil.Process(server.pid).net_connections()
    assert {each.laddr.ip for each in listening} == {"127.0.0.1"}
    assert status(link) == status(link + SAVE, "POST") == 200
    root = link.rsplit("/", 2)[0]
    for other in ("/", "/mark.js", f"/{'0' * 32}/", f"/{'0' * 32}/report?assignment=a1"):
        assert status(root + other) == 403
    assert status(link + SAVE, "POST", Origin="http://other.example") == 403
    assert status(link + SAVE, "POST", Sec_Fetch_Site="same-site") == 403
    assert status(link, Host="rebound.example") == 403
    assert status(link + "feedback?assignment=a1&notebook=work&student=../ada") == 409
    server.terminate()
    assert server.wait() == 0
    assert start(unmarked, "--new-links")[1] != link
    assert status(link) == 403


def test_other_addresses_need_tls_and_a_link_for_each_marker(unmarked, start):
    request = "req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
    run(unmarked.root, "openssl", *request.split(), "-addext", "subjectAltName=IP:127.0.0.1")
    tls = ["--cert", "cert.pem", "--key", "key.pem"]
    for options in ([], tls, ["--marker", "First"]):
        said = unmarked.run("logitlab", "mark", "--host", "192.0.2.1", *options, expect=(1,))
        assert "give --cert and --key, and a --marker" in said
    _, *links = start(unmarked, *tls, "--marker", "First", "--marker", "Second")
    context = ssl.create_default_context(cafile=unmarked.root / "cert.pem")
    assert [status(link, context=context) for link in set(links)] == [200, 200]
