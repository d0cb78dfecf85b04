"""A connection is cut after a request has taken effect. Only what is safe to repeat is sent again."""

import threading

import pytest
from by_hand import Command
from estate import REPAIR, repair_of, set_condition
from fleet import await_notice

from lab.admission import Webhook
from lab.maintenance import Maintenance
from lab.platforms import MAINTENANCES, PAUSES
from lab.relays import Wire
from lab.waiting import wait_for


def lose_first_creation_over_http1(fleet, path):
    meddler, lost = fleet.meddler(), threading.Event()

    def intercept(request):
        if (request.method, request.path) != ("POST", path) or lost.is_set():
            return None
        list(meddler.forward(request).body)
        lost.set()
        return b""

    meddler.intercept = intercept
    return lambda: None


def lose_first_creation_over_http2(fleet, path):
    wire, lost = fleet.enter_context(Wire(fleet.cluster.port)), threading.Event()
    fleet.kubeconfig = fleet.cluster.kubeconfig(fleet.user.identity, server=wire.url)

    def judge(_):
        if not lost.is_set():
            wire.silence()
            lost.set()

    fleet.enter_context(Webhook(fleet.cluster, fleet.user, [path.rpartition("/")[2]], judge))
    return wire.reset


@pytest.mark.parametrize("lose", [lose_first_creation_over_http1, lose_first_creation_over_http2])
@pytest.mark.parametrize(
    ("arguments", "path"), [(["pause", "--reason=x"], PAUSES), (["reboot", "-l", "pool=a"], MAINTENANCES)]
)
def test_a_command_makes_its_object_once_and_knows_its_name(fleet, lose, arguments, path):
    fleet.node({"pool": "a"})
    fleet.become(fleet.cluster.add_user("cluster-admin"))
    cut = lose(fleet, path)

    command = Command(fleet, *arguments, kubeconfig=fleet.kubeconfig)
    [made] = wait_for("the object", lambda: fleet.api.items(path))
    cut()

    command.await_output(made["metadata"]["name"])
    assert [each.code for each in fleet.requests.of("create", path.rpartition("/")[2])] == [201, 409]
    assert len(fleet.api.items(path)) == 1


@pytest.mark.parametrize("cause", ["repair", "maintenance"])
def test_an_instance_whose_reboot_got_no_answer_is_not_rebooted_again(estate, cause):
    node = estate.ec2_node()
    estate.aws.fault = lambda call: b"" if call.action == "RebootInstances" else None
    estate.start_on_aws(REPAIR, "--enable-maintenance")
    if cause == "repair":
        estate.policy(steps=["Reboot"], stablePeriod="1s")
        set_condition(node)
    else:
        run = Maintenance(estate.api)

    wait_for("the reboot", lambda: estate.aws.of("RebootInstances"))
    estate.await_renewals(4)
    node.reboot()

    if cause == "repair":
        set_condition(node, status="True")
        await_notice(node, doneReason="Recovered")
        wait_for("the repair to end", lambda: repair_of(node) == {})
    else:
        run.await_status(phase="Complete")
    assert len(estate.aws.of("RebootInstances")) == 1
