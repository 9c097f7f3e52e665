package admin

import (
	"maps"
	"slices"

	"leveret.example/leveret/internal/link"
)

func init() { moreMetrics = append(moreMetrics, exposeLinks) }

func exposeLinks(s *server, e *exposition) {
	links := s.Links.Statuses()
	byState := func(name, help string, wanted func(link.Status) bool) {
		counts := map[string]float64{string(link.Running): 0}
		for _, l := range links {
			if wanted(l) {
				counts[linkState(l)]++
			}
		}
		e.family(name, gauge, help)
		for _, state := range slices.Sorted(maps.Keys(counts)) {
			e.sample(counts[state], "status", state)
		}
	}
	byState("rabbitmq_shovel_dynamic", "Shovels", isShovel)
	byState("rabbitmq_federation_links", "Federation links", isFederation)
	if len(links) == 0 {
		return
	}
	each := func(name, kind, help string, value func(link.Status) float64) {
		e.family("leveret_link_"+name, kind, help)
		for _, l := range links {
			e.sample(value(l), "id", l.ID(), "kind", string(l.Kind), "vhost", l.VHost, "name", l.Name, "upstream", l.Upstream)
		}
	}
	each("up", gauge, "1 while the link runs", func(l link.Status) float64 { return oneIf(l.Phase == link.Running) })
	each("forwarded_total", counter, "Messages passed on", func(l link.Status) float64 { return float64(l.Forwarded) })
	each("pending", gauge, "Messages that await a confirm or a retry", func(l link.Status) float64 { return float64(l.Pending) })
	each("failures_total", counter, "Connections lost or not made", func(l link.Status) float64 { return float64(l.Failures) })
}
