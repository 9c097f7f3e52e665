package admin

import (
	"cmp"
	"context"
	"os"
	"runtime"
	"slices"
	"strconv"
	"time"

	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/shard"
	"leveret.example/leveret/shard/mail"
	"leveret.example/leveret/shard/replica"
)

func init() {
	register("GET /api/nodes", monitoring, func(s *server, r *request) (any, error) {
		rows, err := s.nodeRows(r)
		return listOf(rows), err
	})
	register("GET /api/nodes/{node}", monitoring, func(s *server, r *request) (any, error) {
		rows, err := s.nodeRows(r)
		if i := slices.IndexFunc(rows, func(row nodeRow) bool { return row.Name == r.PathValue("node") }); i >= 0 {
			return rows[i], err
		}
		return nil, cmp.Or[error](err, errNotFound)
	})
}

type nodeRow struct {
	Name          string   `json:"name"`
	Type          string   `json:"type"`
	Running       bool     `json:"running"`
	BeingDrained  bool     `json:"being_drained"`
	Partitions    []string `json:"partitions"`
	*nodeFigures           // nil unless it has answered
	*membership            // nil outside a cluster
	*groupFigures          // nil for either cause
}

type nodeFigures struct {
	PID             string   `json:"os_pid"`
	Uptime          int64    `json:"uptime"`
	Processors      int      `json:"processors"`
	Version         string   `json:"product_version"`
	RabbitMQVersion string   `json:"rabbitmq_version"`
	RatesMode       string   `json:"rates_mode"`
	ExchangeTypes   []object `json:"exchange_types"`
	Memory          uint64   `json:"mem_used"`
	MemoryLimit     uint64   `json:"mem_limit"`
	MemoryAlarm     bool     `json:"mem_alarm"`
	FreeDisk        *uint64  `json:"disk_free,omitempty"`
	DiskReserve     uint64   `json:"disk_free_limit"`
	DiskAlarm       bool     `json:"disk_free_alarm"`
	OpenFiles       int      `json:"fd_used,omitempty"`
	MaxFiles        uint64   `json:"fd_total,omitempty"`
}

type membership struct {
	Address string `json:"address"`
	State   string `json:"state"`
	Leaving bool   `json:"leaving"`
	// Lag is the worst that any leader sees in the node's replicas.
	Lag uint64 `json:"lag"`
}

// groupFigures sum up a node's part in the Raft groups.
type groupFigures struct {
	Replicas      int  `json:"replicas"`
	Leaders       int  `json:"leaders"`
	CatalogLeader bool `json:"catalog_leader"`
	// Movable counts what it leads, the catalog too, that a node in service could.
	Movable int                    `json:"movable_leaders"`
	Lags    map[mail.NodeID]uint64 `json:"-" cbor:"lags"`
}

type nodeReport struct {
	Name    string
	Figures nodeFigures
	Groups  *groupFigures
}

var nodeQuestion = newQuestion("node", func(s *server, ctx context.Context, _ struct{}) (report nodeReport, err error) {
	levels := s.Alarms.Status()
	p, _ := readProcess() // or its figures are left out
	report.Name, report.Figures = s.Name, nodeFigures{
		PID: strconv.Itoa(os.Getpid()), Uptime: time.Since(s.started).Milliseconds(), Processors: runtime.NumCPU(),
		Version: s.Version, RabbitMQVersion: s.RabbitMQVersion, RatesMode: "basic", ExchangeTypes: exchangeTypes(),
		Memory: levels.Memory, MemoryLimit: levels.MemoryLimit, MemoryAlarm: levels.MemoryAlarm,
		FreeDisk: levels.FreeDisk, DiskReserve: levels.DiskReserve, DiskAlarm: levels.DiskAlarm, OpenFiles: p.openFiles, MaxFiles: p.maxFiles,
	}
	if s.Cluster != nil {
		report.Groups, _, err = s.readGroups(ctx)
	}
	return report, err
})

func (s *server) readGroups(ctx context.Context) (*groupFigures, map[mail.QueueID]replica.Status, error) {
	led, err := s.ledGroups(ctx, (*replica.Host).Statuses)
	held, unread := shard.AskReplicas(ctx, s.Shards, (*replica.Host).Held)
	f := &groupFigures{Leaders: len(led), Lags: map[mail.NodeID]uint64{}}
	if _, f.CatalogLeader = led[replica.CatalogID]; f.CatalogLeader {
		f.Leaders--
	}
	for _, count := range held {
		f.Replicas += count
	}
	for _, group := range led {
		for _, m := range group.Replicas {
			f.Lags[m.Node] = max(f.Lags[m.Node], m.Lag)
		}
		if slices.ContainsFunc(group.Replicas[1:], s.couldLead) {
			f.Movable++
		}
	}
	return f, led, cmp.Or(err, unread)
}

func (s *server) couldLead(follower replica.MemberStatus) bool {
	m := s.Catalog.Member(follower.Node)
	return follower.Voter && follower.Online && m != nil && !m.Draining && !m.Leaving
}

func (s *server) nodeRows(r *request) (rows []nodeRow, err error) {
	reports, err := nodeQuestion.askAll(s, r, struct{}{})
	if err != nil {
		return nil, err
	}
	rowOf := func(name string, running bool) nodeRow {
		row := nodeRow{Name: name, Type: "disc", Running: running, Partitions: []string{}}
		if i := slices.IndexFunc(reports, func(report nodeReport) bool { return report.Name == name }); i >= 0 {
			row.nodeFigures, row.groupFigures = &reports[i].Figures, reports[i].Groups
		}
		return row
	}
	if s.Cluster == nil {
		return []nodeRow{rowOf(s.Name, true)}, nil
	}
	for _, m := range s.Catalog.Members() {
		row := rowOf(m.Name, s.reaches(m.ID()))
		row.BeingDrained, row.membership = m.Draining || m.Leaving, &membership{Address: m.Address, State: stateOf(m, row.Running), Leaving: m.Leaving}
		for _, report := range reports {
			row.Lag = max(row.Lag, report.Groups.Lags[m.ID()])
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func stateOf(m *catalog.Member, reached bool) string {
	switch {
	case m.Life == 0:
		return "joining"
	case !reached:
		return "down"
	case m.Leaving:
		return "leaving"
	case m.Draining:
		return "draining"
	}
	return "running"
}
