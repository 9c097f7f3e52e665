package admin

import (
	"slices"

	"leveret.example/leveret/internal/catalog"
)

func init() {
	register("GET /api/feature-flags", management, listFeatureFlags)
	register("PUT /api/feature-flags/{name}/enable", administrator, func(_ *server, r *request) (any, error) {
		if !slices.Contains(featureFlags, r.PathValue("name")) {
			return nil, badRequest("unsupported")
		}
		return nil, nil
	})
	register("GET /api/deprecated-features", management, func(*server, *request) (any, error) {
		return listOf([]object{deprecated("global_qos"), deprecated("queue_master_locator"), deprecated(transientQueues)}), nil
	})
	register("GET /api/deprecated-features/used", management, (*server).listUsedDeprecations)
}

// featureFlags are RabbitMQ's names for behaviour that is always on here. The exception is
// stream_queue: there are no streams, but NServiceBus will not start without the flag.
var featureFlags = []string{
	"implicit_default_bindings", "quorum_queue", "stream_queue", "user_limits", "virtual_host_metadata",
}

func listFeatureFlags(*server, *request) (any, error) {
	var rows []object
	for _, name := range featureFlags {
		rows = append(rows, object{"name": name, "state": "enabled", "stability": "required", "provided_by": "leveret"})
	}
	return listOf(rows), nil
}

const transientQueues = "transient_nonexcl_queues"

// deprecated describes something that later releases of RabbitMQ refuse, and Leveret keeps.
func deprecated(name string) object {
	return object{"name": name, "state": "permitted", "deprecation_phase": "permitted_by_default", "provided_by": "leveret"}
}

func (s *server) listUsedDeprecations(r *request) (any, error) {
	for v := range s.visibleVHosts(r) {
		for q := range v.Queues() {
			if !q.Durable && q.Owner == (catalog.Owner{}) {
				return listOf([]object{deprecated(transientQueues)}), nil
			}
		}
	}
	return listing{}, nil
}
