package admin

import (
	"cmp"

	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/internal/definitions"
)

func init() {
	register("GET /api/vhosts", management, (*server).listVHosts)
	register("GET /api/vhosts/{vhost}", administrator, (*server).getVHost)
	register("PUT /api/vhosts/{name}", administrator, (*server).putVHost)
	register("DELETE /api/vhosts/{vhost}", administrator, func(s *server, r *request) (any, error) {
		return nil, s.do(r, &catalog.DeleteVHost{Name: r.vhost.Name})
	})
}

type vhostMetadata struct {
	Description      string           `json:"description"`
	Tags             definitions.Tags `json:"tags"`
	DefaultQueueType string           `json:"default_queue_type"`
}

type vhostRow struct {
	Name string `json:"name"`
	vhostMetadata
	Metadata     vhostMetadata     `json:"metadata"`
	Tracing      bool              `json:"tracing"`
	ClusterState map[string]string `json:"cluster_state"`
	lengths
	Stats messageStats `json:"message_stats"`
}

func (s *server) vhostRows(r *request) (rows []vhostRow, err error) {
	all, err := s.totals(r)
	if err != nil {
		return nil, err
	}
	states := map[string]string{s.Name: "running"}
	for _, m := range s.Catalog.Members() {
		if states[m.Name] = "running"; !s.reaches(m.ID()) {
			states[m.Name] = "nodedown"
		}
	}
	for v := range s.visibleVHosts(r) {
		sums := all.VHosts[v.Name]
		spec := v.Spec()
		metadata := vhostMetadata{spec.Description, spec.Tags, cmp.Or(spec.DefaultQueueType, "classic")}
		rows = append(rows, vhostRow{
			Name: v.Name, vhostMetadata: metadata, Metadata: metadata, ClusterState: states, lengths: sums.Lengths, Stats: sums.Messages.stats(),
		})
	}
	return rows, nil
}

func (s *server) listVHosts(r *request) (any, error) {
	rows, err := s.vhostRows(r)
	return listOf(rows), err
}

func (s *server) getVHost(r *request) (any, error) {
	rows, err := s.vhostRows(r)
	if err != nil {
		return nil, err
	}
	return rows[0], nil
}

// putVHost gives the user all permissions in a vhost that it creates, as RabbitMQ does.
func (s *server) putVHost(r *request) (any, error) {
	var body struct {
		vhostMetadata
		Tracing lenientBool `json:"tracing"`
	}
	if err := r.decode(&body); err != nil {
		return nil, err
	} else if body.Tracing {
		return nil, badRequest("tracing is not supported")
	}
	command := &catalog.SetVHost{Name: r.PathValue("name"), Description: body.Description, Tags: body.Tags, DefaultQueueType: body.DefaultQueueType}
	if old := s.Catalog.VHost(command.Name); old != nil {
		command.DefaultQueueType = cmp.Or(command.DefaultQueueType, old.Spec().DefaultQueueType)
	}
	if err := s.do(r, command); err != nil || !command.Created {
		return nil, err
	}
	return s.put(r, false, &catalog.SetGrant{GrantSpec: catalog.GrantSpec{
		VHost: command.Name, User: r.user.Name, Configure: ".*", Write: ".*", Read: ".*",
	}})
}
