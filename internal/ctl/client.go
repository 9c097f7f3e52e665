// Package ctl is rabbitmqctl's verbs over the management HTTP API.
package ctl

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"
)

const maxReasonSize = 4 << 10

var errNoAnswer = errors.New("no answer")

// Options are the flags that every verb takes.
type Options struct {
	URL            string `env:"LEVERET_URL" default:"http://127.0.0.1:15672" help:"The broker's HTTP address (${default})."`
	Username       string `short:"u" env:"LEVERET_USERNAME" default:"guest" help:"Who to log in as (${default})."`
	Password       string `env:"LEVERET_PASSWORD" default:"guest" placeholder:"SECRET" help:"Their password. The variable keeps it out of the process list."`
	TLSCA          string `name:"tls-ca" env:"LEVERET_TLS_CA" placeholder:"FILE" help:"Trust these certificates for HTTPS, in place of the system's."`
	VHost          string `name:"vhost" short:"p" default:"/" help:"The vhost to act in (${default})."`
	Timeout        uint32 `short:"t" default:"60" placeholder:"SECONDS" help:"How long to wait for an answer, or for a node to drain or leave (${default}); 0 for ever."`
	Formatter      string `default:"table" enum:"table,pretty_table,json" help:"table (tabs, or aligned on a terminal), pretty_table or json."`
	Quiet          bool   `short:"q" help:"Print only data."`
	Silent         bool   `short:"s" help:"Both --quiet and --no-table-headers."`
	NoTableHeaders bool   `help:"Leave out the row of column names."`
}

// Client is what a verb runs with: the API, and the user's input and output.
type Client struct {
	printer
	ctx     context.Context
	in      io.Reader
	base    string
	login   *url.Userinfo
	headers http.Header
	http    http.Client
}

// NewClient checks the options. It does not connect.
func NewClient(ctx context.Context, options Options, in io.Reader, out io.Writer) (*Client, error) {
	if !strings.Contains(options.URL, "://") {
		options.URL = "http://" + options.URL
	}
	base, err := url.Parse(options.URL)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		// The parser's own error would quote a password.
		return nil, errors.New("--url must look like http://HOST:15672 or https://HOST:15671")
	}
	transport := &http.Transport{DisableKeepAlives: true}
	if options.TLSCA != "" {
		if base.Scheme != "https" {
			return nil, errors.New("--tls-ca needs an https:// address in --url")
		}
		if transport.TLSClientConfig, err = trusting(options.TLSCA); err != nil {
			return nil, fmt.Errorf("--tls-ca: %w", err)
		}
	}
	return &Client{
		printer: printer{Options: options, out: out}, ctx: ctx, in: in,
		base:    base.Scheme + "://" + base.Host + strings.TrimSuffix(base.EscapedPath(), "/"),
		login:   cmp.Or(base.User, url.UserPassword(options.Username, options.Password)),
		headers: http.Header{"Content-Type": {"application/json"}},
		http: http.Client{
			Transport: transport, Timeout: time.Duration(options.Timeout) * time.Second,
			// A redirect would turn a PUT into a GET that succeeds.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

func trusting(file string) (*tls.Config, error) {
	certificates, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(certificates) {
		return nil, fmt.Errorf("%s holds no PEM certificate", file)
	}
	return &tls.Config{RootCAs: roots}, nil
}

// object is a JSON object.
type object = map[string]any

// route joins names into a path under /api. Dots are escaped so that ".." stays a name.
func route(names ...string) string {
	var path strings.Builder
	for _, name := range names {
		if name == "." || name == ".." {
			path.WriteString("/" + strings.Repeat("%2E", len(name)))
		} else {
			path.WriteString("/" + url.PathEscape(name))
		}
	}
	return path.String()
}

// call sends body, if there is one, and decodes the answer into reply, if there is one.
func (c *Client) call(method, path string, body, reply any) error {
	resource, _, _ := strings.Cut(path, "?")
	if strings.Contains(resource+"/", "//") {
		return errors.New("a name must not be empty")
	}
	payload, encoded := body.([]byte)
	if !encoded && body != nil {
		payload = []byte(compact(body))
	}
	request, err := http.NewRequestWithContext(c.ctx, method, c.base+"/api"+path, bytes.NewReader(payload))
	if err != nil {
		return err
	}
	request.Header = c.headers.Clone()
	password, _ := c.login.Password()
	request.SetBasicAuth(c.login.Username(), password)
	response, err := c.http.Do(request)
	if err != nil {
		return fmt.Errorf("%w %w", errNoAnswer, oneLine("from %s: %v", c.base, errors.Unwrap(err)))
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return c.refusal(response, resource)
	}
	if reply == nil {
		return nil
	}
	decoder := json.NewDecoder(response.Body)
	decoder.UseNumber()
	if err := decoder.Decode(reply); err != nil {
		return oneLine("%s did not answer as a broker does: %v", c.base, err)
	}
	return nil
}

func (c *Client) get(path string, reply any) error { return c.call(http.MethodGet, path, nil, reply) }

// change makes a request whose answer is only yes or no, and says what was done.
func (c *Client) change(method, path string, body any, done string, names ...any) error {
	if err := c.call(method, path, body, nil); err != nil {
		return err
	}
	return c.remark(done, names...)
}

func (c *Client) refusal(response *http.Response, resource string) error {
	var answer struct{ Reason any }
	_ = json.NewDecoder(io.LimitReader(response.Body, maxReasonSize)).Decode(&answer) // a proxy's page has no reason
	reason := strings.TrimSpace(cmp.Or(cell(answer.Reason), response.Status))
	switch response.StatusCode {
	case http.StatusUnauthorized:
		return oneLine("user %q was refused: %s", c.login.Username(), reason)
	case http.StatusNotFound:
		return oneLine("%s: %s", resource[1:], reason)
	}
	return oneLine("%s", reason)
}

// oneLine makes an error of text that may come from the broker.
func oneLine(format string, values ...any) error {
	return errors.New(printable(withoutPasswords(fmt.Sprintf(format, values...))))
}
