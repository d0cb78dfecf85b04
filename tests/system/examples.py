"""Applies the files of deploy/examples/, with only what the lab needs changed."""

import yaml

from lab.cluster import REPOSITORY
from lab.helm import require_private_inits


def apply_example(cluster, nodes, name, image=None, **spec):
    """`spec` is for its Maintenance or RepairPolicy, whose path it returns."""
    require_private_inits(cluster, nodes)
    template, user = yaml.safe_load_all((REPOSITORY / "deploy/examples" / name).read_text())
    [container] = template["template"]["spec"]["containers"]
    container["image"] = image or container["image"]
    user["spec"] |= spec
    cluster.api.create("/api/v1/namespaces/lifeboat/podtemplates", template)
    path = f"/apis/lifeboat.sh/v1alpha1/{'maintenances' if user['kind'] == 'Maintenance' else 'repairpolicies'}"
    cluster.api.create(path, user)
    return f"{path}/{user['metadata']['name']}"
