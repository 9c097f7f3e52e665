// The parts of the API's answers that the console reads.

/** @typedef {Record<string, unknown>} Fields */
/** @typedef {Record<string, {rate?: number} | undefined>} Rates */
/** @typedef {{vhost: string, name: string}} Named */
/** @typedef {{name: string, tags: string[]}} User */
/** @typedef {{messages_ready?: number, messages_unacknowledged?: number, message_stats?: Rates}} Traffic */
/** @typedef {Traffic & {name: string, description?: string, default_queue_type?: string}} VHost */
/** @typedef {{user: string, vhost: string, configure: string, write: string, read: string}} Permission */
/** @typedef {Named & {pattern: string, 'apply-to': string, priority: number, definition: Fields}} Policy */
/** @typedef {Named & {value: Fields}} Parameter */

/**
 * @typedef {Named & {type: string, durable: boolean, auto_delete: boolean, internal?: boolean,
 *   exclusive?: boolean, arguments?: Fields, policy?: string, message_stats?: Rates}} Declared
 */
/**
 * @typedef {Declared & Traffic & {consumers?: number, state?: string, shard?: number, node?: string, replicas?: Replica[],
 *   operator_policy?: string, effective_policy_definition?: Fields}} Queue
 */
/**
 * @typedef {{vhost: string, source: string, destination: string, destination_type: string, routing_key: string,
 *   arguments: Fields, properties_key: string}} Binding
 */
/**
 * @typedef {Named & {user: string, state?: string, ssl?: boolean, channels?: number, connected_at?: number,
 *   timeout?: number, frame_max?: number, auth_mechanism?: string, client_properties?: Fields,
 *   recv_oct_details?: {rate: number}, send_oct_details?: {rate: number}}} Connection
 */
/**
 * @typedef {Named & Traffic & {user: string, number: number, confirm?: boolean, transactional?: boolean,
 *   prefetch_count?: number, consumer_count?: number, messages_unconfirmed?: number,
 *   connection_details: {name: string}}} Channel
 */
/**
 * @typedef {{consumer_tag: string, ack_required: boolean, prefetch_count: number, active: boolean,
 *   channel_details: {name: string, connection_name: string}}} Consumer
 */
/**
 * @typedef {{position: number, published_at: number, exchange: string, routing_key: string, redelivered: boolean,
 *   properties: Fields, payload: string, payload_bytes: number, payload_encoding: string}} Message
 */
/**
 * @typedef {{cluster_name: string, product_version: string, message_stats?: Rates, queue_totals?: Traffic,
 *   object_totals: {connections: number, queues: number, consumers: number}}} Overview
 */
/**
 * @typedef {{name: string, uptime: number, mem_used: number, mem_limit: number, mem_alarm: boolean, disk_free: number,
 *   disk_free_limit: number, disk_free_alarm: boolean, fd_used: number, fd_total: number, running: boolean,
 *   state?: string, leaders?: number, lag?: number, catalog_leader?: boolean}} BrokerNode
 */
/** @typedef {{node: string, role: string, online: boolean, lag?: number}} Replica */
/** @typedef {{shard: number, load: number, connections: number, queues: number, message_stats?: Rates}} Shard */
/** @typedef {{p50_ms?: number, p99_ms?: number, max_ms?: number}} Percentiles */
/** @typedef {{exchange: string, type: string, bindings: Binding[], alternate_exchange?: string, delay_ms?: number}} Hop */
/**
 * @typedef {{vhost: string, exchange: string, routing_key: string, mandatory: boolean, count: number,
 *   last_seen: number, user: string, connection: string, connection_name?: string, channel: number}} Unroutable
 */
/** @typedef {{rate?: number, last_error?: string}} LinkHealth */
/** @typedef {Named & LinkHealth & {state?: string, value?: Fields} & Fields} Shovel */
/**
 * @typedef {LinkHealth & {vhost: string, upstream: string, type: string, exchange?: string, queue?: string,
 *   status: string}} FederationLink
 */

export {};
