package link_test

import (
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestDocumentedCommandEmptiesABroker(t *testing.T) {
	for _, program := range []string{"curl", "jq"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skip(err)
		}
	}
	manual, err := os.ReadFile("../../docs/links.md")
	must(t, err)
	command := regexp.MustCompile("(?s)```sh\n(curl.*?)```").FindSubmatch(manual)[1]
	eachFar(t, func(t *testing.T, target, old *site) {
		target.uri.Vhost = old.uri.Vhost
		target.api(http.MethodPut, "vhosts/%v", object{}, nil)
		target.connect()
		queues := map[string]amqp.Table{"plain": nil, `odd "name"/é`: {"x-max-priority": 3}, "quorum": {"x-queue-type": "quorum"}}
		for name, arguments := range queues {
			old.queue(name, arguments, "k")
		}
		old.queue("empty", nil)
		old.send("amq.topic", "k", numbered(1500)...)

		login := func(s *site) string {
			return strings.Replace(s.management, "//", "//"+url.UserPassword(s.uri.Username, s.uri.Password).String()+"@", 1)
		}
		vhost := url.PathEscape(old.uri.Vhost)
		shell := exec.Command("bash", "-o", "pipefail", "-c", string(command))
		shell.Env = append(os.Environ(), "no_proxy=*", "OLD="+login(old), "NEW="+login(target), "VHOST="+vhost,
			"FROM="+strings.TrimSuffix(old.remote(), "/"+vhost))
		if output, err := shell.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		target.awaitNoShovels()
		for name, arguments := range queues {
			old.awaitDepth(name, 0)
			target.queue(name, arguments) // it is refused if they were not copied
			target.awaitDepth(name, 1500)
		}
	})
}
