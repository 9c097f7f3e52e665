package admin

import (
	"cmp"
	"encoding/json"
	"iter"
	"maps"

	"leveret.example/leveret/internal/catalog"
)

func init() {
	register("GET /api/overview", management, (*server).overview)
	register("GET /api/version", management, func(s *server, _ *request) (any, error) { return s.RabbitMQVersion, nil })
	register("GET /api/cluster-name", management, func(s *server, _ *request) (any, error) { return named{s.clusterName()}, nil })
	register("PUT /api/cluster-name", administrator, (*server).putClusterName)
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
	return cmp.Or(name, s.ClusterName)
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
	all, err := s.totals(r)
	if err != nil {
		return nil, err
	}
	var visible vhostTotals
	objects := map[string]int{"queues": 0, "exchanges": 0}
	for v := range s.visibleVHosts(r) {
		visible = visible.plus(all.VHosts[v.Name])
		objects["queues"] += count(v.Queues())
		objects["exchanges"] += 1 + count(v.Exchanges())
	}
	objects["consumers"] = visible.Consumers
	result := object{
		"product_name": "Leveret", "product_version": s.Version, "rabbitmq_version": s.RabbitMQVersion, "management_version": s.RabbitMQVersion,
		"cluster_name": s.clusterName(), "rates_mode": "basic", "disable_stats": false, "enable_queue_totals": false,
		"is_op_policy_updating_enabled": true, "exchange_types": exchangeTypes(), "clustered": s.Cluster != nil,
		"object_totals": objects, "queue_totals": visible.Lengths,
	}
	if r.monitors() {
		churn := object{}
		for name, c := range all.Churn {
			churn[name], churn[name+"_details"] = c.Count, c.details
		}
		objects["connections"], objects["channels"] = all.Connections, all.Channels
		maps.Copy(result, object{"node": s.Name, "listeners": all.Listeners, "churn_rates": churn, "message_stats": all.Messages.stats()})
		return result, nil
	}
	own, err := s.chosenConnections(r, connectionChoice{}, false)
	objects["connections"], objects["channels"], result["message_stats"] = len(own), 0, visible.Messages.stats()
	for _, c := range own {
		objects["channels"] += c.Channels
	}
	return result, err
}

func (s *server) listenerRows() (rows []object) {
	for _, l := range s.Listeners {
		rows = append(rows, object{
			"node": s.Name, "protocol": l.protocol(), "ip_address": l.Address.Addr().String(), "port": l.Address.Port(), "tls": l.TLS != nil,
		})
	}
	return rows
}
