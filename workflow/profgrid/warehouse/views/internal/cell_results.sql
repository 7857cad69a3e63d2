-- The rows of `cells`, with their caveats as lists.
CREATE TABLE internal.cell_results AS
WITH named AS (
    SELECT gpu, version, matrix, params, max(origin) AS origin, max(device_name) AS device_name,
        string_agg(DISTINCT tool || ' is ' || status, ', ' ORDER BY tool || ' is ' || status)
            FILTER (status NOT IN ('ok', 'superseded')) AS trouble,
        bool_or(capture_id IN (SELECT capture_id FROM internal.kernel_totals)) AS has_kernels,
        min(refusal) AS refusal
    FROM internal.named_cells
    GROUP BY ALL
),
best_times AS (
    -- A ratio is sound if both sides repeat alike. A time on its own is not, so this caveat is the cell's alone.
    SELECT
        *,
        list_sort(list_distinct([k.calls FOR k IN kernel_calls])) AS counts,
        iterations IS NULL AND counts[-1] > 1
            AND (counts[1] > 1 OR count(DISTINCT counts) OVER (PARTITION BY gpu, matrix, params, source) > 1) AS repeats
    FROM internal.cell_times
    QUALIFY priority = min(priority) OVER (PARTITION BY gpu, version, matrix, params)
)
SELECT
    gpu, version, matrix, params, t.duration_ns, t.time_source, len(t.durations) AS runs,
    list_min(t.durations) AS min_ns, list_max(t.durations) AS max_ns, t.measure,
    CASE
        WHEN t.duration_ns IS NOT NULL THEN list_concat(t.caveats, internal.caveat_if(
            t.repeats AND 'no_operation' NOT IN [c.code FOR c IN t.caveats], 'repeats_unknown',
            'kernels repeat and `iterations` is unset, so this may be several operations',
            'set each version''s `iterations` in the config, so that times are of one operation'
        ))
        WHEN n.refusal IS NOT NULL THEN [n.refusal]
        WHEN n.trouble IS NOT NULL
            THEN [internal.caveat('no_time', 'no time: ' || n.trouble, 'fix what `profgrid status` reports')]
        WHEN (gpu, version, matrix, params) IN (SELECT (gpu, version, matrix, params) FROM internal.rate_runs)
            THEN [internal.caveat('no_time', 'no time: its table holds rates, which are in reported_rates', NULL)]
        WHEN (gpu, version, matrix, params) IN (
            SELECT (gpu, version, matrix, params) FROM internal.capture_kernels GROUP BY ALL HAVING count(total_ns) = 0
        ) THEN [internal.caveat(
            'no_time', 'no time: its captures hold counters and no durations',
            'profile the durations too, or let `pattern` join it to the capture that has them'
        )]
        WHEN n.has_kernels THEN [internal.caveat(
            'no_time', 'no time: no kernel matches `kernels`, or one has no duration',
            'check `kernels` against the names in the relation kernels'
        )]
        ELSE [internal.caveat('no_time', 'no time: its captures time no kernel or operation', 'add a timing run or a trace')]
    END AS caveats,
    coalesce(t.device_name, n.device_name) AS device_name,
    coalesce(t.origin, n.origin) AS origin,
    t.setting
FROM named AS n
LEFT JOIN best_times AS t USING (gpu, version, matrix, params);
