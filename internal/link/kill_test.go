package link_test

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"leveret.example/leveret/internal/node"
)

// brokerFolder makes the test program a broker, which a test can kill.
const brokerFolder = "LEVERET_TEST_BROKER_FOLDER"

func TestMain(m *testing.M) {
	dir := os.Getenv(brokerFolder)
	if dir == "" {
		m.Run()
		return
	}
	config := configFor(filepath.Join(dir, "data"))
	config.ClusterName, config.Definitions = "killed", filepath.Join(dir, "definitions.json")
	n, err := node.Start(config)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(n.AMQPAddress(), n.HTTPAddress())
	_, _ = io.Copy(io.Discard, os.Stdin) // it ends with the test
}

// spawn starts a broker process with these definitions besides a user.
func spawn(t testing.TB, dir string, definitions object) (s *site, kill func()) {
	definitions["users"] = []object{{"name": "guest", "password": "guest", "tags": "administrator"}}
	definitions["vhosts"] = []object{{"name": "/"}}
	definitions["permissions"] = []object{{"user": "guest", "vhost": "/", "configure": ".*", "write": ".*", "read": ".*"}}
	encoded, err := json.Marshal(definitions)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "definitions.json"), encoded, 0o600))
	must(t, os.MkdirAll(filepath.Join(dir, "data"), 0o700))

	child := exec.Command(os.Args[0])
	child.Env, child.Stderr = append(os.Environ(), brokerFolder+"="+dir), os.Stderr
	_, err = child.StdinPipe()
	must(t, err)
	out, err := child.StdoutPipe()
	must(t, err)
	must(t, child.Start())
	kill = func() {
		_ = child.Process.Kill()
		_ = child.Wait()
	}
	t.Cleanup(kill)
	var address, management string
	_, err = fmt.Fscan(out, &address, &management)
	must(t, err)
	return siteAt(t, address, management), kill
}

// slow keeps a stream of killedCount messages going for long enough to be killed in.
const (
	slow        = 20 * time.Millisecond
	killedCount = 2000
)

func TestKillingTheFarSideLosesNothing(t *testing.T) {
	t.Parallel()
	dir, near := t.TempDir(), leveret(t)
	far, kill := spawn(t, dir, object{})
	p := startProxy(t, far.address(), slow)
	near.queue("in", nil)
	near.queue("back", nil)
	near.send("", "in", numbered(killedCount)...)
	near.set("shovel", "there", shovel(near.local(), far.via(p.address), object{"src-prefetch-count": 100}))
	near.set("shovel", "back", shovel(far.via(p.address), near.local(), object{"src-queue": "out", "dest-queue": "back", "src-prefetch-count": 50}))
	eventually(t, "it is under way", func() bool { return near.depth("back") > 0 })
	kill()
	far, _ = spawn(t, dir, object{})
	p.redirect(far.address())
	near.receiveAll("back", killedCount)
}

func TestKillingTheLinksOwnBrokerLosesNothing(t *testing.T) {
	eachFar(t, func(t *testing.T, _, up *site) {
		dir, uri := t.TempDir(), up.via(startProxy(t, up.address(), slow).address)
		down, kill := spawn(t, dir, object{
			"parameters": []object{
				{"vhost": "/", "component": "federation-upstream", "name": "up", "value": object{"uri": uri, "prefetch-count": 50}},
				{"vhost": "/", "component": "shovel", "name": "s", "value": shovel(uri, "amqp://", object{"src-prefetch-count": 50})},
			},
			"policies": []object{{"vhost": "/", "name": "p", "pattern": topic, "definition": object{"federation-upstream": "up"}}},
		})
		down.queue("q", nil, "k")
		up.awaitRouting("k", true)
		up.queue("in", nil, "k")
		down.next("q")
		up.send("amq.topic", "k", numbered(killedCount)...)
		eventually(t, "it is under way", func() bool { return down.depth("q") > 0 })
		kill()
		down, _ = spawn(t, dir, object{})
		up.send("amq.topic", "k", text("probe"))
		down.receiveAll("q", killedCount+1)
		down.receiveAll("out", killedCount+1)
	})
}
