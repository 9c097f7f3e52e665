package admin

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/fxamacker/cbor/v2"

	"leveret.example/leveret/shard/mail"
)

// peerPatience is the most that a frozen node costs a request.
const peerPatience = time.Second

// Nodes talk CBOR, since names need not be UTF-8. It takes a field's name from its json tag, so a
// field that only nodes see has a cbor tag as well. These options are all valid.
var (
	peerEncoding, _ = cbor.EncOptions{Time: cbor.TimeRFC3339Nano}.EncMode()
	peerDecoding, _ = cbor.DecOptions{
		UTF8: cbor.UTF8DecodeInvalid, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32, DefaultMapType: reflect.TypeFor[object](),
	}.DecMode()
)

// question is something that each node can answer only for itself. It works out its own rates, so
// they stay true as others come and go. The node that asks has checked the user's rights.
type question[Arg, Answer any] struct {
	path   string
	answer func(*server, context.Context, Arg) (Answer, error)
}

// questions holds them all by path, for the other nodes.
var questions = map[string]func(*server, *http.Request) (any, error){}

func newQuestion[Arg, Answer any](name string, answer func(*server, context.Context, Arg) (Answer, error)) question[Arg, Answer] {
	questions["/"+name] = func(s *server, r *http.Request) (any, error) {
		var arg Arg
		if err := peerDecoding.NewDecoder(r.Body).Decode(&arg); err != nil {
			return nil, err
		}
		return answer(s, r.Context(), arg)
	}
	return question[Arg, Answer]{"/" + name, answer}
}

// askAll returns this node's answer, and then those that the others give in time. A node that has
// failed a request is not asked again for it.
func (q question[Arg, Answer]) askAll(s *server, r *request, arg Arg) ([]Answer, error) {
	members := s.Catalog.Members()
	answers, failures := make([]Answer, len(members)), make([]error, len(members))
	asks := func(node mail.NodeID) bool { return node != s.id && !r.silent[node] }
	var asking sync.WaitGroup
	for i, m := range members {
		if asks(m.ID()) {
			asking.Go(func() { answers[i], failures[i] = q.ask(s, r, m.ID(), arg) })
		}
	}
	own, err := q.ask(s, r, s.id, arg)
	asking.Wait()
	all := []Answer{own}
	for i, m := range members {
		if failures[i] != nil {
			r.silent[m.ID()] = true
		} else if asks(m.ID()) {
			all = append(all, answers[i])
		}
	}
	return all, err
}

// ask returns one node's answer.
func (q question[Arg, Answer]) ask(s *server, r *request, node mail.NodeID, arg Arg) (answer Answer, err error) {
	if node == s.id {
		return q.answer(s, r.Context(), arg)
	}
	if !s.Cluster.Reaches(node) || s.callPeer(r.Context(), node, q.path, arg, &answer) != nil {
		err = unavailable("node " + s.nodeName(node) + " does not answer")
	}
	return answer, err
}

func (s *server) callPeer(ctx context.Context, node mail.NodeID, path string, arg, answer any) error {
	ctx, cancel := context.WithTimeout(ctx, peerPatience)
	defer cancel()
	body, err := peerEncoding.Marshal(arg)
	if err != nil {
		return err
	}
	call, err := http.NewRequestWithContext(ctx, http.MethodPost, fmt.Sprintf("http://%d%s", node, path), bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := s.peers.RoundTrip(call)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return unavailable(response.Status)
	}
	if body, err = io.ReadAll(response.Body); err != nil {
		return err
	}
	return peerDecoding.Unmarshal(body, answer)
}

// dialPeer takes a node's id for the host, since a URL cannot hold every name.
func (s *server) dialPeer(ctx context.Context, _, address string) (net.Conn, error) {
	host, _, _ := strings.Cut(address, ":")
	id, _ := strconv.ParseUint(host, 10, 64) // callPeer wrote it
	return s.Cluster.Call(ctx, s.nodeName(mail.NodeID(id)))
}

// answerPeer needs no login: the caller has proved that it knows the cluster's secret.
func (s *server) answerPeer(w http.ResponseWriter, r *http.Request) {
	answer := questions[r.URL.Path]
	if answer == nil {
		w.WriteHeader(http.StatusNotFound)
		return
	}
	result, err := answer(s, r)
	if limitSending(w); err != nil || peerEncoding.NewEncoder(w).Encode(result) != nil {
		panic(http.ErrAbortHandler)
	}
}

// nodeName gives the id of a node that has been removed, and that a queue has yet to do without.
func (s *server) nodeName(node mail.NodeID) string {
	if node == s.id {
		return s.Name
	} else if m := s.Catalog.Member(node); m != nil {
		return m.Name
	}
	return fmt.Sprintf("removed-%x", uint64(node))
}

func (s *server) reaches(node mail.NodeID) bool { return node == s.id || s.Cluster.Reaches(node) }
