apiVersion: v2
name: tranche
description: Restartable batch jobs on Kubernetes, with PostgreSQL as the job repository
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
