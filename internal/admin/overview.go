package admin

import (
	"cmp"
	"encoding/json"
	"iter"
	"maps"
	"os"
	"runtime"
	"strconv"
	"time"

	"leveret.example/leveret/internal/catalog"
	"leveret.example/leveret/shard/tally"
)

func init() {
	register("GET /api/overview", management, (*server).overview)
	register("GET /api/version", management, func(s *server, _ *request) (any, error) { return s.RabbitMQVersion, nil })
	register("GET /api/cluster-name", management, func(s *server, _ *request) (any, error) { return named{s.clusterName()}, nil })
	register("PUT /api/cluster-name", administrator, (*server).putClusterName)
	register("GET /api/nodes", monitoring, func(s *server, _ *request) (any, error) { return listOf([]object{s.nodeRow()}), nil })
	register("GET /api/nodes/{node}", monitoring, func(s *server, r *request) (any, error) {
		if r.PathValue("node") != s.Name {
			return nil, errNotFound
		}
		return s.nodeRow(), nil
	})
}

// object is a result that is made once a request, and so needs no struct for speed.
type object = map[string]any

type named struct {
	Name string `json:"name"`
}

const clusterNameParameter = "cluster_name"

func (s *server) clusterName() (name string) {
	if p := s.Catalog.GlobalParameter(clusterNameParameter); p != nil {
		_ = json.Unmarshal(p.Value, &name) // what is not a string names nothing
	}
	return cmp.Or(name, s.ClusterName, s.Name)
}

func (s *server) putClusterName(r *request) (any, error) {
	var body struct {
		Name *string `json:"name"`
	}
	err := r.decode(&body)
	if err = cmp.Or(err, required("name", body.Name)); err != nil {
		return nil, err
	}
	value, _ := json.Marshal(body.Name)
	return nil, s.do(r, &catalog.SetParameter{Parameter: catalog.Parameter{Name: clusterNameParameter, Value: value}})
}

func exchangeTypes() (types []object) {
	for _, name := range catalog.ExchangeTypes {
		types = append(types, object{"name": name, "enabled": true})
	}
	return types
}

func count[Thing any](things iter.Seq[Thing]) (n int) {
	for range things {
		n++
	}
	return n
}

// overview covers only the user's own vhosts and connections, unless the user monitors.
func (s *server) overview(r *request) (any, error) {
	queues, err := s.sampleQueues(r)
	traffic, unread := s.sampleTraffic(r)
	if err = cmp.Or(err, unread); err != nil {
		return nil, err
	}
	var (
		length, earlierLength backlog
		counts, earlierCounts tally.Counts
		exchanges             int
	)
	for v := range s.visibleVHosts(r) {
		queues.now.addVHost(&length, v)
		queues.before.addVHost(&earlierLength, v)
		counts.Add(new(traffic.now.all.ByVHost[v]))
		earlierCounts.Add(new(traffic.before.all.ByVHost[v]))
		exchanges += 1 + count(v.Exchanges())
	}
	totals := map[string]int{"queues": length.queues, "consumers": length.consumers, "exchanges": exchanges}
	result := object{
		"product_name": "Leveret", "product_version": s.Version, "rabbitmq_version": s.RabbitMQVersion, "management_version": s.RabbitMQVersion,
		"cluster_name": s.clusterName(), "rates_mode": "basic", "disable_stats": false, "enable_queue_totals": false,
		"is_op_policy_updating_enabled": true, "exchange_types": exchangeTypes(),
		"object_totals": totals, "queue_totals": queues.lengths(length, earlierLength, r.wantsSamples()),
	}
	if r.monitors() {
		counts, earlierCounts = traffic.now.all.Counts, traffic.before.all.Counts
		totals["connections"], totals["channels"] = traffic.now.all.Connections, traffic.now.all.Channels
		maps.Copy(result, object{"node": s.Name, "listeners": s.listenerRows(), "churn_rates": churnRates(traffic)})
	} else {
		own, clients, err := s.chosenConnections(r, "", false)
		if err != nil {
			return nil, err
		}
		totals["connections"], totals["channels"] = len(own), len(s.channelRows(own, clients))
	}
	result["message_stats"] = traffic.messageStats(counts, earlierCounts)
	return result, nil
}

func (t *trafficReading) churn() map[string]uint64 {
	return map[string]uint64{
		"connection_created": t.all.ConnectionsOpened, "connection_closed": t.all.ConnectionsClosed(),
		"channel_created": t.all.ChannelsOpened, "channel_closed": t.all.ChannelsClosed(),
		"queue_created": t.queuesCreated, "queue_deleted": t.queuesDeleted,
	}
}

func churnRates(traffic sample[trafficReading]) object {
	rates, before := object{}, traffic.before.churn()
	for name, total := range traffic.now.churn() {
		rates[name], rates[name+"_details"] = total, traffic.rate(total, before[name])
	}
	return rates
}

func (s *server) listenerRows() (rows []object) {
	for _, l := range s.Listeners {
		rows = append(rows, object{
			"node": s.Name, "protocol": l.protocol(), "ip_address": l.Address.Addr(), "port": l.Address.Port(), "tls": l.TLS != nil,
		})
	}
	return rows
}

func (s *server) nodeRow() object {
	levels := s.Alarms.Status()
	row := object{
		"name": s.Name, "type": "disc", "running": true, "being_drained": false, "partitions": []string{},
		"os_pid": strconv.Itoa(os.Getpid()), "uptime": time.Since(s.started).Milliseconds(), "processors": runtime.NumCPU(),
		"product_version": s.Version, "rabbitmq_version": s.RabbitMQVersion, "rates_mode": "basic", "exchange_types": exchangeTypes(),
		"mem_used": levels.Memory, "mem_limit": levels.MemoryLimit, "mem_alarm": levels.MemoryAlarm,
		"disk_free_limit": levels.DiskReserve, "disk_free_alarm": levels.DiskAlarm,
	}
	if levels.FreeDisk != nil {
		row["disk_free"] = *levels.FreeDisk
	}
	if p, err := readProcess(); err == nil {
		row["fd_used"], row["fd_total"] = p.openFiles, p.maxFiles
	}
	return row
}
