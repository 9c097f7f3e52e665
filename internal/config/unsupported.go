package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	unsupported    = "this security setting is not supported"
	logsGoToStderr = "skipped: the log goes to standard error, at one level"
)

// refusedRules are the keys whose skipping would leave a broker more open than its owner thinks,
// or without users and rules that applications count on.
var refusedRules = []rule{
	{"auth_backends.* auth_backends.*.authn auth_backends.*.authz",
		only("internal rabbit_auth_backend_internal", "users are kept only in the broker itself")},
	{"password_hashing_module", only("rabbit_password_hashing_sha256", "new passwords are hashed with SHA-256")},
	{"credential_validator.validation_backend", only("rabbit_credential_validator_accept_everything", unsupported)},
	{"anonymous_login_user", only("none", "every client must log in")},
	{"definitions.import_backend", only("local_filesystem local", "definitions are read only from files")},
	{"ssl_options management.listener.ssl_opts", only("none", "give each option a line of its own")},
	{`management.oauth_enabled management.disable_basic_auth management.require_auth_for_api_reference
		management.restrictions.*.disabled`, only("false", unsupported)},
	{`auth_ldap.** auth_oauth2.** auth_http.** auth_cache.** trust_store.** credential_validator.min_length
		credential_validator.regexp management.csp.policy management.hsts.policy management.headers.*
		management.oauth_disable_basic_auth management.oauth_provider_url management.oauth_client_id
		management.oauth_client_secret management.oauth_scopes management.oauth_resource_servers.**
		management.oauth_response_type management.oauth_metadata_url management.oauth_initiated_logon_type
		management.oauth_authorization_endpoint_params.* management.oauth_token_endpoint_params.*
		message_interceptors.**`, refuse(unsupported)},
	{"definitions.https.url definitions.tls.**", refuse("definitions are read only from files")},
	{"default_users.** default_policies.** default_limits.**", refuse("not supported: put these in the file of load_definitions")},
}

var skippedRules = []rule{
	{`num_acceptors.tcp num_acceptors.ssl socket_writer.gc_threshold erlang.K default_worker_pool_size delegate_count
		hipe_compile background_gc_enabled background_gc_target_interval net_ticktime distribution.listener.**
		sysmon_handler.** raft.** metadata_store.** mnesia_table_loading_retry_timeout mnesia_table_loading_retry_limit
		message_store_shutdown_timeout queue_index_embed_msgs_below vhost_restart_strategy memory_monitor_interval
		vm_memory_calculation_strategy vm_memory_high_watermark_paging_ratio classic_queue.default_version
		quorum_queue.compute_checksums quorum_queue.commands_soft_limit collect_statistics collect_statistics_interval
		tcp_listen_options.** reverse_dns_lookups initial_frame_max ssl_allow_poodle_attack management_agent.**
		management.delegate_count management.db_cache_multiplier management.sample_retention_policies.**
		management.rates_mode management.disable_stats management.enable_queue_totals`,
		skip("it tunes Erlang or RabbitMQ's inner workings")},
	{"log.** management.http_log_dir", remark(logsGoToStderr)},
	{`cluster_formation.** cluster_keepalive_interval prevent_startup_if_node_was_reset`,
		skip("a cluster is formed by the flags --node, --peers, --cluster-secret-file and --peer-timeout")},
	{"cluster_partition_handling.**", skip("nodes that are cut off from a majority always pause, and heal by themselves")},
	{"quorum_queue.initial_cluster_size quorum_queue.continuous_membership_reconciliation.*",
		skip("a durable queue keeps three replicas, or as many as the policy key target-group-size says")},
	{"queue_master_locator queue_leader_locator mirroring_sync_batch_size mirroring_sync_max_throughput",
		skip("a cluster spreads leaders and copies replicas by itself")},
	{"mqtt.** stomp.** stream.** web_mqtt.** web_stomp.** session_max_per_connection link_max_per_session",
		skip("only AMQP 0-9-1 is served")},
	{`connection_max ranch_connection_max channel_max_per_node consumer_max_per_channel vhost_max cluster_queue_limit
		cluster_exchange_limit runtime_parameters.limits.*`, skip("this limit is not enforced; those of vhosts and users are")},
	{"deprecated_features.permit.*", skip("transient queues and global QoS are always permitted")},
	{"definitions.skip_if_unchanged definitions.hashing.algorithm", skip("definitions are imported at each start")},
	{`cluster_tags.* node_tags.* prometheus.** shovel.** federation.** event_exchange.** tracing.** aws.** product.name product.version motd_file
		anonymous_login_pass exchange_types.*.enabled queue_types.*.enabled quorum_queue.property_equivalence.*
		management.path_prefix management.login_session_timeout management.cors.** management.http.max_body_size
		management.listener.server.* management.*.backlog management.*.compress management.*.idle_timeout
		management.*.inactivity_timeout management.*.request_timeout management.*.shutdown_timeout
		management.*.max_keepalive`, skip("Leveret has no such setting")},
}

func remark(text string) action {
	return func(b *builder, e entry) error {
		b.notice(e, text)
		return nil
	}
}

func skip(reason string) action { return remark("skipped: " + reason) }

func refuse(reason string) action {
	return func(*builder, entry) error { return errors.New(reason) }
}

// only takes the values, separated by spaces, that ask for what Leveret does anyway.
func only(values, reason string) action {
	allowed := strings.Fields(values)
	return func(_ *builder, e entry) error {
		if slices.Contains(allowed, strings.ToLower(e.value)) {
			return nil
		}
		return fmt.Errorf("must be %s: %s", allowed[0], reason)
	}
}
