"""/metrics."""

import json
import re
import subprocess
import urllib.request

from estate import await_hold, set_condition
from fleet import await_drained

from lab import aws_events as events
from lab.cluster import REPOSITORY
from lab.process import free_port
from lab.servers import Reply
from lab.waiting import wait_for


class Scraper:
    def __init__(self):
        self.port = free_port()
        self.flags = [
            "--enable-prometheus-server",
            f"--prometheus-server-port={self.port}",
            "--listen-address=127.0.0.1",
        ]

    def text(self):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        return direct.open(f"http://127.0.0.1:{self.port}/metrics").read().decode()

    def values(self):
        samples = (
            line.removeprefix("lifeboat_").rpartition(" ") for line in self.text().splitlines() if line[0] != "#"
        )
        return {name: float(value) for name, _, value in samples}

    def await_values(self, wanted):
        wait_for(str(wanted), lambda: wanted.items() <= self.values().items())

    def check(self):
        subprocess.run(["promtool", "check", "metrics"], input=self.text(), text=True, check=True)


def test_the_agent_counts_what_became_of_each_pod(scene):
    scraper = Scraper()
    scene.pod("app")
    scene.blocked_pod("db", terminationGracePeriodSeconds=1)
    scene.pod("stuck", {"annotations": {"lab/stop-seconds": "never"}}, terminationGracePeriodSeconds=1)
    scene.start_idle(*scraper.flags)
    scene.metadata.interrupt(11)

    scraper.await_values({"pods_blocked": 1, "pods_evicted_total": 2, "pods_forced_total": 0})
    scraper.await_values({"pods_forced_total": 1, "pods_lost_total": 1})
    scene.ns.remove_pod("stuck")
    scene.metadata.fault = lambda _: Reply(500)

    spot = '{kind="SpotInterruption"}'
    scraper.await_values(
        {
            f"notices_total{spot}": 1,
            f"cordon_seconds_count{spot}": 1,
            f"drain_seconds_count{spot}": 1,
            "pods_blocked": 0,
        }
    )
    wait_for("an error", lambda: scraper.values().get('source_errors_total{source="metadata"}'))
    assert scraper.values()['drain_seconds_bucket{kind="SpotInterruption",le="5"}'] == 0
    assert scraper.values()['api_requests_total{api="kubernetes",code="429"}'] >= 1
    scraper.check()


def test_the_controllers_series_do_not_grow_with_nodes_or_events(estate):
    """nth#925"""
    scraper = Scraper()
    estate.policy(paused=True)
    estate.start_on_queue("--enable-node-repair", "--enable-maintenance", *scraper.flags).await_log("Leading")

    def churn(count):
        broken, *nodes = estate.ec2_nodes(count + 1)
        set_condition(broken)
        estate.queue.send("garbage", *(events.spot(node.instance_id, age=3) for node in nodes))
        await_drained(*nodes)
        await_hold(broken, "Paused")
        estate.queue.await_empty()
        estate.api.delete("/api/v1/nodes")
        return {name for name in scraper.values() if not name.startswith("api_requests")}

    assert churn(1) == churn(30)
    scraper.await_values(
        {"leader": 1, 'repair_holds_total{reason="Paused"}': 2, 'messages_discarded_total{why="unreadable"}': 2}
    )
    assert scraper.values()['notice_delivery_seconds_sum{kind="SpotInterruption"}'] >= 31 * 3
    assert "node-" not in scraper.text()
    shipped = "".join(path.read_text() for path in (REPOSITORY / "deploy/monitoring").iterdir())
    used = {name.removesuffix("_bucket") for name in re.findall(r"lifeboat_\w+", shipped)}
    assert used - set(re.findall(r"# TYPE (\w+)", scraper.text())) == {"lifeboat_source_errors_total"}  # None yet.
    scraper.check()


def test_the_alerts_fire_when_they_should_and_only_then():
    subprocess.run(["promtool", "test", "rules", REPOSITORY / "tests/integration/alerts_test.yaml"], check=True)


def test_the_dashboards_queries_are_valid(tmp_path):
    panels = json.loads((REPOSITORY / "deploy/monitoring/dashboard.json").read_text())["panels"]
    queries = [target["expr"].replace("$__rate_interval", "5m") for panel in panels for target in panel["targets"]]
    rules = [{"record": f"query_{index}", "expr": query} for index, query in enumerate(queries)]
    (tmp_path / "rules.yaml").write_text(json.dumps({"groups": [{"name": "dashboard", "rules": rules}]}))
    subprocess.run(["promtool", "check", "rules", tmp_path / "rules.yaml"], check=True)
