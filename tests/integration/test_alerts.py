"""The shipped alerts, in a real Prometheus that scrapes a real controller. A minute in them lasts 0.2 s here."""

import re
import time

import pytest
import yaml
from fleet import await_drained
from test_metrics import Scraper

from lab.cluster import REPOSITORY
from lab.prometheus import Prometheus
from lab.waiting import rfc3339, wait_for

RULES = (REPOSITORY / "deploy/monitoring/alerts.yaml").read_text()


class Alerts:
    def __init__(self, stage, scraper):
        quickened = re.sub(r"\b(\d+)m\b", lambda minutes: f"{int(minutes[1]) * 200}ms", RULES)
        self.prometheus = Prometheus(stage.folder, scraper.port, rules=yaml.safe_load(quickened))
        stage.callback(self.prometheus.kill)
        wait_for("the first scrape", lambda: self.prometheus.query("lifeboat_leader == 1"))

    def names(self, selector):
        return {each["alertname"].removeprefix("Lifeboat") for each in self.prometheus.query(selector)}

    def await_firing(self, *names):
        wait_for(f"only {names} to fire", lambda: self.names('ALERTS{alertstate="firing"}') == set(names), interval=0.2)

    def await_fired(self, *names):
        fired = 'last_over_time(ALERTS{alertstate="firing",alertname!="LifeboatNoLeader"}[1h])'
        wait_for(f"only {names} to have fired", lambda: self.names(fired) == set(names), interval=0.2)


@pytest.fixture
def scraper():
    return Scraper()


def test_a_storm_is_quiet_until_a_pod_is_hurt_and_the_metric_says_whose(fleet, scraper):
    *nodes, unlucky = (fleet.node() for _ in range(21))
    for index, node in enumerate(nodes):
        fleet.ns.add_pod(f"app-{index}", node)
    fleet.blocked_pod("db", unlucky)
    fleet.ns.run_pod("stuck", unlucky, {"annotations": {"lab/stop-seconds": "never"}}, terminationGracePeriodSeconds=1)
    fleet.start(*scraper.flags)
    alerts = Alerts(fleet, scraper)

    for node in nodes:
        node.add_notice("spot", "SpotInterruption", deadline=rfc3339(time.time() + 120))
    await_drained(*nodes)
    wait_for("Prometheus to see it", lambda: alerts.prometheus.query("lifeboat_pods_evicted_total == 20"))
    alerts.await_fired()

    unlucky.add_notice("spot", "SpotInterruption", deadline=rfc3339(time.time() + 9))
    alerts.await_fired("BudgetsBypassed", "PodsLost")
    alerts.await_firing()
    hurt = alerts.prometheus.query(f'lifeboat_pods_hurt_total{{pod_namespace="{fleet.ns.name}"}}')
    assert {(each["workload"], each["harm"]) for each in hurt} == {
        ("pod/db", "PastBudget"),
        ("pod/db", "GraceCut"),
        ("pod/stuck", "LeftAtDeadline"),
    }


def test_a_pod_that_was_forced_before_the_first_scrape_is_not_missed(fleet, scraper):
    node = fleet.node()
    fleet.blocked_pod("db", node, terminationGracePeriodSeconds=1)
    node.add_notice("spot", "SpotInterruption", deadline=rfc3339(time.time()))
    fleet.start(*scraper.flags)
    await_drained(node)

    Alerts(fleet, scraper).await_fired("BudgetsBypassed")


def test_a_stalled_drain_a_halt_and_a_dead_controller(night, scraper):
    estate = night.estate
    stalled, rebooted = estate.node(), night.node()
    estate.blocked_pod("db", stalled)
    controller = night.start(*scraper.flags)
    alerts = Alerts(estate, scraper)

    stalled.add_notice("by-hand", "Manual")
    alerts.await_firing("DrainBlocked")
    estate.unblock("db")
    alerts.await_firing()

    night.plan(returnTimeout="2s")
    night.await_job(rebooted)
    alerts.await_firing("MaintenanceHalted")

    estate.crash(controller)
    alerts.await_firing("NoLeader")


def test_each_alert_links_to_its_own_section():
    for rule in yaml.safe_load(RULES)["groups"][0]["rules"]:
        page, _, anchor = rule["annotations"]["runbook_url"].partition("#")
        assert (anchor, f"\n### {rule['alert']}\n" in (REPOSITORY / page).read_text()) == (rule["alert"].lower(), True)
