package admin

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/shard/mail"
)

func init() {
	const node = " /api/leveret/nodes/{node}"
	register("PUT"+node, administrator, inCluster(addNode))
	register("DELETE"+node, administrator, inCluster(removeNode))
	register("PUT"+node+"/drain", administrator, inCluster(drainNode))
	register("DELETE"+node+"/drain", administrator, inCluster(drainNode))
}

// maxNamedQueues keeps a refusal short enough to read.
const maxNamedQueues = 10

func inCluster(handle func(s *server, r *request, name string) (any, error)) handler {
	return func(s *server, r *request) (any, error) {
		if s.Cluster == nil {
			return nil, badRequest("this broker is not part of a cluster: start it with --node, --peers and --cluster-secret-file")
		}
		result, err := handle(s, r, r.PathValue("node"))
		if err == nil {
			s.Logger.Info("membership changed", "request", r.Method+" "+r.URL.RequestURI(), "user", r.user.Name)
		}
		return result, err
	}
}

func addNode(s *server, r *request, name string) (any, error) {
	var body struct {
		Address *string `json:"address"`
	}
	err := r.decode(&body)
	if err = cmp.Or(err, required("address", body.Address)); err != nil {
		return nil, err
	}
	return s.put(r, s.Catalog.Member(mail.NodeIDOf(name)) != nil, &catalog.AddMember{Name: name, Address: *body.Address})
}

func drainNode(s *server, r *request, name string) (any, error) {
	revive := r.Method == http.MethodDelete
	if m := s.Catalog.Member(mail.NodeIDOf(name)); revive && m != nil && m.Leaving {
		return nil, badRequest("node %s is leaving the cluster: add it again to keep it", name)
	}
	return nil, s.do(r, &catalog.DrainMember{Name: name, Revive: revive})
}

// removeNode answers 202 for a node that is up, which leaves once others have its replicas.
func removeNode(s *server, r *request, name string) (any, error) {
	node := mail.NodeIDOf(name)
	stranded := s.queuesOnlyOn(node)
	if len(stranded) > 0 && !s.reaches(node) && !r.flag("force") {
		return nil, badRequest("node %s is down and has the only replica of %s: start it, or force its removal and lose them", name, nameSome(stranded))
	}
	if err := s.do(r, &catalog.RemoveMember{Name: name}); err != nil {
		return nil, err
	}
	if s.Catalog.Member(node) != nil {
		return reply{status: http.StatusAccepted}, nil
	}
	if !r.flag("force") || s.reaches(node) {
		return nil, nil
	}
	// No leader could ever be elected for these, and clients could not declare them afresh.
	for _, q := range stranded {
		if err := s.Catalog.Do(&catalog.DeleteQueue{ID: q.ID}); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func (s *server) queuesOnlyOn(node mail.NodeID) (queues []*catalog.Queue) {
	for v := range s.Catalog.VHosts() {
		for q := range v.Queues() {
			if slices.Equal(q.Settings().Placement.Replicas, []mail.NodeID{node}) {
				queues = append(queues, q)
			}
		}
	}
	return queues
}

func nameSome(queues []*catalog.Queue) string {
	names := make([]string, len(queues))
	for i, q := range queues {
		names[i] = q.String()
	}
	if slices.Sort(names); len(names) > maxNamedQueues {
		names = append(names[:maxNamedQueues], "and "+strconv.Itoa(len(names)-maxNamedQueues)+" more")
	}
	return strings.Join(names, ", ")
}
