package admin

import (
	"slices"

	"leveret.example/leveret/shard/mail"
)

func init() {
	register(checks+"node-is-quorum-critical", management, (*server).checkQuorumCritical)
	register(checks+"quorum-queues-without-elected-leaders/all-vhosts", management, (*server).checkLeaders)
	register(checks+"quorum-queues-without-elected-leaders/vhost/{vhost}", management, (*server).checkLeaders)
}

// failingQueues judges the replicated queues of every vhost, or the path's, but names only those that the user may see.
func (s *server) failingQueues(r *request, fails func(*replication) bool) (shown []object, failed bool, err error) {
	rows, err := s.queueRows(r, s.vhosts(r, true))
	shown = []object{}
	for _, q := range rows {
		if q.replication == nil || !fails(q.replication) {
			continue
		}
		failed = true
		if v := s.Catalog.VHost(q.VHost); v != nil && (r.monitors() || r.isMember(v)) {
			shown = append(shown, object{"name": q.Name, "virtual_host": q.VHost, "type": q.Type})
		}
	}
	return shown, failed, err
}

// checkQuorumCritical fails if stopping this node would leave a queue or the catalog without a majority.
func (s *server) checkQuorumCritical(r *request) (any, error) {
	var joined []mail.NodeID
	for _, m := range s.Catalog.Members() {
		if m.Life != 0 {
			joined = append(joined, m.ID())
		}
	}
	if len(joined) < 2 { // as in RabbitMQ, since it would always fail
		return s.checkShards(r)
	}
	queues, failed, err := s.failingQueues(r, func(group *replication) bool { return group.needs(s.Name) })
	if s.leaderless(joined).needs(s.Name) {
		queues, failed = slices.Insert(queues, 0, object{"name": "the catalog", "virtual_host": "(not applicable)", "type": "process"}), true
	}
	if failed {
		return unhealthy("There are queues that would lose their quorum if the target node is shut down", object{"queues": queues}), err
	}
	return healthy(), err
}

func (s *server) checkLeaders(r *request) (any, error) {
	if s.Cluster == nil {
		return s.checkShards(r)
	}
	queues, failed, err := s.failingQueues(r, func(group *replication) bool { return group.Leader == nil })
	if failed {
		return unhealthy("Detected queues without an elected leader", object{"queues": queues}), err
	}
	return healthy(), err
}
