apiVersion: v2
name: petri
description: Runs experiments on throwaway Kubernetes clusters
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: '>=1.30.0-0'
