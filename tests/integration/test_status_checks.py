"""--enable-instance-status-checks. moto finds every instance healthy, so the front answers for it."""

from estate import REPAIR
from fleet import await_drained

from lab.servers import Reply
from lab.waiting import wait_for

ACTION = "DescribeInstanceStatus"
CONDITION = "InstanceHealthy"
FLAGS = ("--enable-instance-status-checks", "--instance-status-check-interval=1s")


def asked_ids(call):
    return [value for key, value in call.parameters.items() if key.startswith("InstanceId.")]


def answer_with(estate, results, unknown=()):
    """`results` is by instance, and then by the name of a check. What it lacks is ok."""

    def item(instance):
        checks = {"instanceStatus": "ok", "systemStatus": "ok", "attachedEbsStatus": "ok", **results.get(instance, {})}
        fields = "".join(f"<{name}><status>{result}</status></{name}>" for name, result in checks.items())
        return f"<item><instanceId>{instance}</instanceId>{fields}</item>"

    def answer(call):
        if call.action != ACTION:
            return None
        if len(asked_ids(call)) > 100:
            return call.error(400, "InvalidParameterValue", "too many")
        if missing := set(asked_ids(call)) & set(unknown):
            return call.error(
                400, "InvalidInstanceID.NotFound", f"The instance IDs '{', '.join(missing)}' do not exist"
            )
        items = "".join(map(item, asked_ids(call)))
        return Reply(
            body=f"<{ACTION}Response><instanceStatusSet>{items}</instanceStatusSet></{ACTION}Response>".encode()
        )

    estate.aws.fault = answer


def await_condition(node, status, reason):
    def shown():
        condition = node.conditions().get(CONDITION, {})
        return (condition.get("status"), condition.get("reason")) == (status, reason)

    wait_for(f"{CONDITION}={status}, for {reason}", shown)


def test_what_is_impaired_shows_as_a_condition_that_a_policy_can_match_and_the_rest_cost_no_write(estate):
    host, instance, volume, starting, elsewhere, *_ = [estate.node() for _ in range(120)]
    results = {
        host.instance_id: {"systemStatus": "impaired", "instanceStatus": "impaired"},
        instance.instance_id: {"instanceStatus": "impaired"},
        volume.instance_id: {"attachedEbsStatus": "impaired"},
        starting.instance_id: {"instanceStatus": "initializing"},
    }
    answer_with(estate, results, unknown=[elsewhere.instance_id])
    estate.policy(
        steps=["Drain"],
        stablePeriod="1s",
        conditions=[{"type": CONDITION, "status": "False", "reason": "System", "toleration": "0s"}],
    )
    estate.start_on_aws(REPAIR, *FLAGS)

    await_drained(host)
    await_condition(instance, "False", "InstanceImpaired")
    await_condition(volume, "False", "VolumeImpaired")
    wait_for("a second round", lambda: len(estate.aws.of(ACTION)) >= 5)
    assert sorted(len(asked_ids(each)) for each in estate.aws.of(ACTION)[3:5]) == [19, 100]
    assert {each.name for each in estate.requests.of("patch", "nodes/status")} == {
        host.name,
        instance.name,
        volume.name,
    }

    results[instance.instance_id] = {"instanceStatus": "insufficient-data"}
    del results[host.instance_id]
    await_condition(instance, "Unknown", "NoStatus")
    wait_for("the node to be restored", lambda: not host.is_cordoned())


def test_a_verdict_that_can_no_longer_be_checked_does_not_stand(estate):
    node = estate.node()
    answer_with(estate, {node.instance_id: {"systemStatus": "impaired"}})
    first = estate.start_on_aws(*FLAGS)
    await_condition(node, "False", "SystemImpaired")

    estate.aws.allowed.remove(f"ec2:{ACTION}")
    first.await_log(f"ec2:{ACTION} is missing")
    await_condition(node, "Unknown", "NoStatus")

    estate.stop(first)
    estate.start_on_aws(REPAIR)
    wait_for("the condition to go", lambda: CONDITION not in node.conditions())


def test_motos_own_answer_is_understood(estate):
    node = estate.ec2_node()
    node.patch({"status": {"conditions": [{"type": CONDITION, "status": "False"}]}})
    estate.start_on_aws(*FLAGS)
    await_condition(node, "True", "StatusChecksPassed")
