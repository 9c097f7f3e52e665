package node_test

import (
	"context"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"leveret.example/leveret/perf/process"
)

var buildFolder string

func TestMain(m *testing.M) {
	var err error
	if buildFolder, err = os.MkdirTemp("", "leveret-test-"); err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(buildFolder) }()
	m.Run()
}

var build = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-pgo=off", "-buildvcs=false", "-o", buildFolder, "leveret.example/leveret/cmd/leveret").CombinedOutput()
})

// serveLine returns the command line that runs the real program.
func serveLine(t *testing.T, data string, flags ...string) []string {
	if output, err := build(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return append([]string{filepath.Join(buildFolder, "leveret"), "serve", "--amqp", anyPort, "--http", anyPort, "--data", data}, flags...)
}

func spawn(t *testing.T, line ...string) *process.Child {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	child, err := process.Start(ctx, nil, line[0], line[1:]...)
	check(t, err)
	t.Cleanup(func() { _ = child.Stop() }) // a test that cares has looked at the result
	return child
}

func writeFile(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestTheProgramLogsOneReadyLineAndTellsClientsOfItsStop(t *testing.T) {
	t.Parallel()
	p := launch(t, serveLine(t, t.TempDir())...)
	output := p.log
	output.await(t, "\n")
	ready := regexp.MustCompile(`^time=\S+ level=INFO msg="Leveret is ready" amqp=(\S+) http=\S+ shards=\d+ data=\S+\n$`).
		FindStringSubmatch(output.String())
	if ready == nil {
		t.Fatal("that is not the ready line")
	}

	closed := connect(t, ready[1]).conn.NotifyClose(make(chan *amqp.Error, 1))
	p.signal(syscall.SIGTERM)
	if cause := await(t, "connection.close", closed); cause == nil || cause.Code != amqp.ConnectionForced {
		t.Errorf("the client was told %v", cause)
	}
	check(t, p.awaitExit())
	if rest := strings.TrimPrefix(output.String(), ready[0]); strings.Count(rest, "\n") != 1 || !strings.Contains(rest, "has stopped") {
		t.Errorf("after the ready line came %q", rest)
	}
}

func TestFlagsAndTheEnvironmentWinOverTheFile(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", anyPort)
	check(t, err)
	defer taken.Close()
	file := writeFile(t, "rabbitmq.conf", "listeners.tcp.1 = "+taken.Addr().String()+
		"\ndefault_user = ann\ndefault_pass = from-file\nchannel_max = 7\nlog.console.level = error\n")
	child := spawn(t, append([]string{"env", "RABBITMQ_DEFAULT_PASS=from-env", "RABBITMQ_DEFAULT_VHOST=shop"},
		serveLine(t, t.TempDir(), "--config", file)...)...)

	c, err := dial(t, "amqp://ann:from-env@"+child.AMQP+"/shop", amqp.Config{})
	if err != nil || c.conn.Config.ChannelMax != 7 {
		t.Fatalf("%v, or channel_max is not the file's", err)
	}
	for _, login := range []string{"ann:from-file", "guest:guest"} {
		_, err = dial(t, "amqp://"+login+"@"+child.AMQP+"/shop", amqp.Config{})
		expectError(t, err, "403")
	}
}

func TestAMistypedKeyStopsTheProgram(t *testing.T) {
	t.Parallel()
	line := serveLine(t, t.TempDir(), "--config", writeFile(t, "rabbitmq.conf", "\ndefault_pas = hunter2\n"))
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	output, err := exec.CommandContext(ctx, line[0], line[1:]...).CombinedOutput()
	if text := string(output); err == nil || !strings.Contains(text, "rabbitmq.conf:2") || strings.Contains(text, "hunter2") {
		t.Fatalf("%v: %s", err, text)
	}
}

func TestRunningOutOfDescriptorsIsSurvived(t *testing.T) {
	t.Parallel()
	const descriptors = 64
	child := spawn(t, append([]string{"sh", "-c", `ulimit -n 64 && exec "$@"`, "sh"}, serveLine(t, t.TempDir(), "--shards", "2")...)...)
	c := connect(t, child.AMQP)
	c.declare("q", nil)
	c.publish("", "q", []int{0}, small)

	var crowd []net.Conn
	for range descriptors {
		conn, err := net.Dial("tcp", child.AMQP)
		check(t, err)
		crowd = append(crowd, conn)
	}
	if _, err := dial(t, guestURL(child.AMQP), amqp.Config{Dial: amqp.DefaultDial(2 * glance)}); err == nil {
		t.Fatal("the descriptors did not run out")
	}
	c.publish("", "q", []int{1}, small)
	for _, conn := range crowd {
		check(t, conn.Close())
	}

	eventually(t, "a new client to be served", func() bool {
		later, err := dial(t, guestURL(child.AMQP), amqp.Config{})
		if err == nil {
			later.drain("q", span(0, 2))
		}
		return err == nil
	})
	check(t, child.Stop())
}
