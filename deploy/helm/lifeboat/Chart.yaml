apiVersion: v2
name: lifeboat
description: Gets the pods off a Kubernetes node before the node goes away
type: application
version: 0.2.0
appVersion: 0.2.0
# From 1.30 on, a pod's token names its node, which the admission policy depends on.
kubeVersion: ">=1.30.0-0"
