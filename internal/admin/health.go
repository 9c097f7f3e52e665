package admin

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"leveret.example/leveret/internal/amqpclient"
)

const checks = "GET /api/health/checks/"

func init() {
	register("GET /api/aliveness-test/{vhost}", member, func(s *server, r *request) (any, error) {
		return healthy(), s.overAMQP(r, func(*amqpclient.Conn) error { return nil })
	})
	register(checks+"alarms", management, func(s *server, r *request) (any, error) {
		nodes, err := alarmQuestion.askAll(s, r, struct{}{})
		return judgeAlarms(slices.Concat(nodes...), "in the cluster"), err
	})
	register(checks+"local-alarms", management, func(s *server, _ *request) (any, error) { return judgeAlarms(s.alarms(), "on the node"), nil })
	register(checks+"port-listener/{port}", management, (*server).checkPort)
	register(checks+"protocol-listener/{protocols}", management, (*server).checkProtocols)
	register(checks+"certificate-expiration/{within}/{unit}", management, (*server).checkCertificates)
	// Each of these holds for as long as every shard is working.
	for _, name := range []string{"virtual-hosts", "metadata-store/initialized", "metadata-store/initialized/with-data"} {
		register(checks+name, management, (*server).checkShards)
	}
	register(checks+"below-node-connection-limit", anyone, (*server).checkShards)
	register(checks+"reached-target-cluster-size", anyone, (*server).checkShards)
	register(checks+"is-in-service", anyone, (*server).checkService)
	register(checks+"ready-to-serve-clients", anyone, (*server).checkService)
	register("GET /api/healthchecks/node", management, (*server).checkShards)
}

// shardPatience is how long a healthy shard may take to get to a task.
const shardPatience = 5 * time.Second

func healthy() object { return object{"status": "ok"} }

func unhealthy(reason string, findings object) reply {
	findings["status"], findings["reason"] = "failed", reason
	return reply{status: http.StatusServiceUnavailable, body: findings}
}

func (s *server) checkShards(r *request) (any, error) {
	if s.Shards.Ping(r.Context(), shardPatience) != nil {
		return unhealthy("A shard does not answer", object{}), nil
	}
	return healthy(), nil
}

func (s *server) checkService(r *request) (any, error) {
	switch {
	case s.Cluster == nil:
	case s.Cluster.Draining():
		return unhealthy("This node is being drained", object{}), nil
	case !s.Cluster.Current():
		return unhealthy("This node cannot reach a majority of the cluster", object{}), nil
	}
	return s.checkShards(r)
}

var alarmQuestion = newQuestion("alarms", func(s *server, _ context.Context, _ struct{}) ([]object, error) { return s.alarms(), nil })

func (s *server) alarms() (alarms []object) {
	status := s.Alarms.Status()
	if status.MemoryAlarm {
		alarms = append(alarms, object{"node": s.Name, "resource": "memory"})
	}
	if status.DiskAlarm {
		alarms = append(alarms, object{"node": s.Name, "resource": "disk"})
	}
	return alarms
}

func judgeAlarms(alarms []object, where string) any {
	if len(alarms) > 0 {
		return unhealthy("There are alarms in effect "+where, object{"alarms": alarms})
	}
	return healthy()
}

func (s *server) checkPort(r *request) (any, error) {
	port, err := strconv.ParseUint(r.PathValue("port"), 10, 16)
	if err != nil {
		return nil, badRequest("Invalid port")
	}
	var ports []uint16
	for _, l := range s.Listeners {
		ports = append(ports, l.Address.Port())
	}
	if !slices.Contains(ports, uint16(port)) {
		return unhealthy("No active listener", object{"missing": port, "ports": ports}), nil
	}
	return object{"status": "ok", "port": port}, nil
}

// protocolAliases are the other names that RabbitMQ takes for its protocols.
var protocolAliases = map[string]string{
	"amqp091": "amqp", "amqp0.9.1": "amqp", "amqp0-9-1": "amqp", "amqp0_9_1": "amqp", "amqps": "amqp/ssl", "amqp/tls": "amqp/ssl",
	"http_api": "http", "management": "http", "management_ui": "http", "ui": "http",
}

func (s *server) checkProtocols(r *request) (any, error) {
	var active, missing []string
	for _, l := range s.Listeners {
		active = append(active, l.protocol())
	}
	active = slices.Compact(slices.Sorted(slices.Values(active)))
	for name := range strings.SplitSeq(strings.ToLower(r.PathValue("protocols")), ",") {
		if !slices.Contains(active, name) && !slices.Contains(active, protocolAliases[name]) {
			missing = append(missing, name)
		}
	}
	if missing != nil {
		return unhealthy("No active listener", object{"missing": missing, "protocols": active}), nil
	}
	return object{"status": "ok", "protocols": active}, nil
}

var daysByUnit = map[string]int{"days": 1, "weeks": 7, "months": 30, "years": 365}

func (s *server) checkCertificates(r *request) (any, error) {
	within, err := strconv.ParseUint(r.PathValue("within"), 10, 16)
	days := daysByUnit[strings.ToLower(r.PathValue("unit"))]
	if err != nil || days == 0 {
		return nil, badRequest("Time unit not recognised. Supported units: days, weeks, months, years.")
	}
	var expiring []object
	for _, l := range s.Listeners {
		expiry, err := l.expiry()
		if err != nil {
			return nil, err
		}
		if !expiry.IsZero() && expiry.Before(time.Now().AddDate(0, 0, int(within)*days)) {
			expiring = append(expiring, object{"node": s.Name, "protocol": l.protocol(), "port": l.Address.Port(), "certfile_expires_on": expiry})
		}
	}
	if expiring != nil {
		return unhealthy("Certificates expiring", object{"expired": expiring}), nil
	}
	return healthy(), nil
}
