package admin

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/internal/link"
	"leveret.example/leveret/shard/mail"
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

// placedLink is a link on the node that runs it.
type placedLink struct {
	link.Status
	Node mail.NodeID
}

var (
	linkQuestion = newQuestion("links", func(s *server, _ context.Context, _ struct{}) (all []placedLink, _ error) {
		for _, l := range s.Links.Statuses() {
			all = append(all, placedLink{l, s.id})
		}
		return all, nil
	})
	restartQuestion = newQuestion("restart-link", func(s *server, _ context.Context, key link.Key) (struct{}, error) {
		s.Links.Restart(key)
		return struct{}{}, nil
	})
)

// links returns those in the path's vhost, if any.
func (s *server) links(r *request, wanted func(link.Status) bool) ([]placedLink, error) {
	nodes, err := linkQuestion.askAll(s, r, struct{}{})
	all := slices.DeleteFunc(slices.Concat(nodes...), func(l placedLink) bool { return !wanted(l.Status) || r.vhost != nil && r.vhost.Name != l.VHost })
	slices.SortFunc(all, func(a, b placedLink) int { return a.Compare(b.Key) })
	return all, err
}

func listLinks(wanted func(link.Status) bool) handler {
	return func(s *server, r *request) (any, error) {
		all, err := s.links(r, wanted)
		rows := make([]object, len(all))
		for i, l := range all {
			rows[i] = linkRow(l.Status, s.nodeName(l.Node))
		}
		return listOf(rows), err
	}
}

// namedLink finds a shovel by the path's name, or a federation link by its id.
func (s *server) namedLink(r *request) (placedLink, error) {
	found, err := s.links(r, func(l link.Status) bool {
		return isShovel(l) && l.Name == r.PathValue("name") || l.ID() == r.PathValue("id")
	})
	if len(found) == 0 {
		return placedLink{}, cmp.Or[error](err, errNotFound)
	}
	return found[0], err
}

func getShovel(s *server, r *request) (any, error) {
	l, err := s.namedLink(r)
	if err != nil {
		return nil, err
	}
	return linkRow(l.Status, s.nodeName(l.Node)), nil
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
		_, err = restartQuestion.ask(s, r, l.Node, l.Key)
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

func linkRow(l link.Status, node string) map[string]any {
	row := map[string]any{
		"node": node, "vhost": l.VHost, "timestamp": l.Since.UTC().Format(time.DateTime),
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
