package admin

import (
	"maps"
	"slices"
	"time"

	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/internal/link"
)

func init() {
	for _, scope := range []string{"", "/{vhost}"} {
		register("GET /api/shovels"+scope, monitoring, listLinks(isShovel))
		register("GET /api/federation-links"+scope, monitoring, listLinks(isFederation))
		register("GET /api/federation-links"+scope+"/state/down", monitoring, listLinks(func(l link.Status) bool {
			return isFederation(l) && l.Phase == link.Failed
		}))
	}
	register("GET /api/shovels/vhost/{vhost}/{name}", monitoring, getShovel)
	// RabbitMQ lets a monitoring user do these too, though that tag is for looking.
	register("DELETE /api/shovels/vhost/{vhost}/{name}", policymaker, deleteShovel)
	register("DELETE /api/shovels/vhost/{vhost}/{name}/restart", policymaker, restartLink)
	register("DELETE /api/federation-links/vhost/{vhost}/{id}/{node}/restart", policymaker, restartLink)
}

func isShovel(l link.Status) bool     { return l.Kind == link.Shovel }
func isFederation(l link.Status) bool { return l.Kind != link.Shovel }

func listLinks(wanted func(link.Status) bool) handler {
	return func(s *server, r *request) (any, error) {
		var rows []map[string]any
		for _, l := range s.Links.Statuses() {
			if wanted(l) && (r.vhost == nil || r.vhost.Name == l.VHost) {
				rows = append(rows, s.linkRow(l))
			}
		}
		return listOf(rows), nil
	}
}

// namedLink finds a shovel by the path's name, or a federation link by its id.
func (s *server) namedLink(r *request) (link.Status, error) {
	all := s.Links.Statuses()
	i := slices.IndexFunc(all, func(l link.Status) bool {
		return l.VHost == r.vhost.Name && (isShovel(l) && l.Name == r.PathValue("name") || l.ID() == r.PathValue("id"))
	})
	if i < 0 {
		return link.Status{}, errNotFound
	}
	return all[i], nil
}

func getShovel(s *server, r *request) (any, error) {
	l, err := s.namedLink(r)
	if err != nil {
		return nil, err
	}
	return s.linkRow(l), nil
}

func deleteShovel(s *server, r *request) (any, error) {
	parameter := r.vhost.Parameter(link.ShovelComponent, r.PathValue("name"))
	if parameter == nil {
		return nil, errNotFound
	}
	return nil, s.Catalog.Do(&catalog.SetParameter{Parameter: *parameter, Remove: true, Actor: r.user.Name})
}

func restartLink(s *server, r *request) (any, error) {
	l, err := s.namedLink(r)
	if err == nil {
		s.Links.Restart(l.Key)
	}
	return nil, err
}

// linkState is RabbitMQ's word for a link's phase.
func linkState(l link.Status) string {
	switch {
	case l.Phase != link.Failed:
		return string(l.Phase)
	case isShovel(l):
		return "terminated"
	}
	return "error"
}

func (s *server) linkRow(l link.Status) map[string]any {
	row := map[string]any{
		"node": s.Name, "vhost": l.VHost, "timestamp": l.Since.UTC().Format(time.DateTime),
		"forwarded": l.Forwarded, "pending": l.Pending, "rate": l.Rate, "last_error": l.LastError, "blocked_status": "running",
	}
	for key, value := range l.Details {
		row[key] = value
	}
	if l.Blocked {
		row["blocked_status"] = "blocked"
	}
	if l.LastError != "" {
		row["last_error_at"] = l.LastErrorAt.UTC().Format(time.DateTime)
	}
	cause := "reason"
	if kind := string(l.Kind); isShovel(l) {
		maps.Copy(row, map[string]any{
			"name": l.Name, "type": "dynamic", "state": linkState(l), "src_uri": l.SourceURI, "dest_uri": l.DestinationURI,
		})
	} else {
		cause = "error"
		maps.Copy(row, map[string]any{
			"id": l.ID(), "type": kind, kind: l.Name, "upstream": l.Upstream, "upstream_" + kind: l.UpstreamName,
			"status": linkState(l), "uri": l.SourceURI,
		})
	}
	if l.Phase == link.Failed {
		row[cause] = l.LastError
	}
	return row
}
