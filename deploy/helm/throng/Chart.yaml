apiVersion: v2
name: throng
description: A sharded, server-authoritative NPC AI cluster for multiplayer games
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.28.0-0"
