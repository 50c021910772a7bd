"""The tests of deploy/helm/throng."""
