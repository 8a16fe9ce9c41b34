config: |
  vars: {first_reply_target_minutes: 240}
  models:
    helpdesk:
      tmp: {+materialized: ephemeral}
      +materialized: table
sources:
  desk_eu: {loaded_at_field: _fivetran_synced}
  desk_us: {loaded_at_field: _fivetran_synced}
  desk: {loaded_at_field: _fivetran_synced}
tables:
  desk_eu.ticket: >
    select 1000 + i as id, 1 + rnd(i, 'a', 6) as assignee_id, pick(i, ['open', 'pending', 'solved']) as status, pick(i, ['low', 'normal', 'high']) as priority,
    moment($day, i) as created_at, false as _fivetran_deleted, $at as _fivetran_synced from ids($n, 8)
  desk_us.ticket: >
    select 5000 + i as id, 1 + rnd(i, 'b', 6) as assignee_id, pick(-i, ['open', 'pending', 'solved']) as status, pick(-i, ['low', 'normal', 'high']) as priority,
    moment($day, -i) as created_at, false as _fivetran_deleted, $at as _fivetran_synced from ids($n, 5)
  desk.comment: >
    select id * 10 + r as id, id as ticket_id, created_at + to_minutes(r * 45 + rnd(id, 'r', 40)) as created_at, r = 1 or id % 2 = 0 as is_public, $at as _fivetran_synced
    from (from desk_eu.ticket union all from desk_us.ticket), (values (1), (2)) v(r) where _fivetran_synced = $at
  desk.agent: select i as id, code('agent', i) as handle, true as active, $at as _fivetran_synced from ids($n, 6) where $n = 1
  desk.group_member: >
    select 70 + i as id, i as agent_id, nth(i, ['billing', 'technical']) as group_name, true as is_default, $at as _fivetran_synced from ids($n, 6) where $n = 1
  desk.rating: >
    select id + 90000 as id, id as ticket_id, (1 + rnd(id, 's', 5))::varchar as score, $at as _fivetran_synced
    from desk_eu.ticket where _fivetran_synced = $at and id % 2 = 0
files:
  models/tmp/ticket_tmp.sql: |
    {% for region in ['eu', 'us'] %}
    select *, '{{ region }}' as source_relation from {{ source('desk_' ~ region, 'ticket') }}
    {{ 'union all' if not loop.last }}
    {% endfor %}
  models/tmp/reply_times.sql: |
    select ticket_id, min(created_at) as first_reply_at, count(*) as replies
    from @desk.comment
    where is_public
    group by 1
  models/stg_ticket.sql: |
    with base as (select * from @ticket_tmp),
    final as (
        select id as ticket_id, assignee_id as agent_id, status, priority, created_at, source_relation
        from base
        where not coalesce(_fivetran_deleted, false)
    )
    select * from final
  models/stg_agent.sql: select id as agent_id, handle, active from @desk.agent
  models/ticket_enriched.sql: |
    with tickets as (select * from @stg_ticket),
    with_agent as (
        select t.*, a.handle from tickets t left join @stg_agent a using (agent_id)
    ),
    with_group as (
        select t.*, g.group_name from with_agent t left join @desk.group_member g using (agent_id)
    )
    select t.*, case priority when 'low' then 1 when 'normal' then 2 when 'high' then 3 end as priority_rank
    from with_group t
  models/ticket_metrics.sql: |
    with timed as (
        select t.*, r.replies, date_diff('minute', t.created_at, r.first_reply_at) as first_reply_minutes
        from @stg_ticket t left join @reply_times r using (ticket_id)
    )
    select t.*, first_reply_minutes <= {{ var('first_reply_target_minutes') }} as met_target
    from timed t
  models/status_summary.sql: |
    select source_relation, count(*) as tickets,
        count(*) filter (where status = 'open') as open_tickets,
        count(*) filter (where status = 'pending') as pending_tickets,
        count(*) filter (where status = 'solved') as solved_tickets
    from @stg_ticket group by 1
tests:
  desk_eu.ticket: {id: [unique], priority: [{in: [low, normal, high, urgent]}]}
  desk_us.ticket: {id: [unique], priority: [{in: [low, normal, high, urgent]}]}
  desk.group_member: {id: [unique], _: [{key: [agent_id, group_name]}, {set: {description: An agent can be in several groups; one is the default.}}]}
  ticket_enriched: {ticket_id: [unique], handle: [{test: not_null, where: "status != 'open'"}], priority_rank: [not_null], status: [{in: [open, pending, solved]}]}
  ticket_metrics: {ticket_id: [unique], first_reply_minutes: [{range: [0, 2880]}], replies: [{test: not_null, error_if: ">2", warn_if: ">2"}]}
  status_summary: {_: [{holds: tickets = open_tickets + pending_tickets + solved_tickets}]}
cases:
  An agent joins a second group, which the join to memberships does not expect:
    steps: ["insert into desk.group_member values (90, 3, 'billing', false, $at)"]
    red: ticket_enriched.ticket_id
    expect: [{is: ticket_enriched / logic / join-fan-out, trigger: desk.group_member}]
  The first urgent tickets, which the source's own test allows, have no rank:
    record: false
    steps: ["update desk_us.ticket set priority = 'urgent' where id in (5032, 5034)"]
    red: ticket_enriched.priority_rank
    expect: [{is: ticket_enriched / logic / unhandled-case, trigger: desk_us.ticket}]
  One region's sync sends statuses in capitals, which fails two models:
    steps: ["update desk_us.ticket set status = upper(status) where _fivetran_synced = $at"]
    red: ticket_enriched.status status_summary
    expect: [desk_us.ticket / data / bad-value-in-source]
  The day's comments arrive eight hours early:
    steps: ["update desk.comment set created_at = created_at - interval 8 hour where _fivetran_synced = $at"]
    red: ticket_metrics.first_reply_minutes
    expect: [desk.comment / data / time-shift bad-value-in-source]
  A commit groups replies by visibility too, beside one ticket with no reply that the threshold allows:
    steps:
      - delete from desk.comment where ticket_id = 1051
      - {commit: Count private notes as well, edit: {reply_times: ["where is_public\n", "", group by 1, "group by ticket_id, is_public"]}}
    red: ticket_metrics.ticket_id
    expect: [reply_times / logic / code-change wrong-grain join-fan-out]
  A commit drops deactivated agents, who still own old tickets, and a harmless commit follows:
    record: false
    steps:
      - update desk.agent set active = false, _fivetran_synced = $at where id = 4
      - build
      - load
      - {commit: Hide deactivated agents, edit: {stg_agent: ["@desk.agent", "@desk.agent where active"]}}
      - {commit: Flag high priority tickets, edit: {ticket_enriched: [as priority_rank, "as priority_rank,\n    priority = 'high' as is_high"]}}
    red: ticket_enriched.handle
    expect: [stg_agent / logic / code-change rows-dropped]
  One region's table gains a column, which the union of stars cannot take:
    steps: [alter table desk_us.ticket add column brand_id integer]
    red: stg_ticket
    expect: [{is: [desk_us.ticket / data dependency / schema-change, ticket_tmp / logic / sql-error schema-change]}]
  A sound commit casts the rating to a number, and that day one rating is a word:
    steps:
      - update desk.rating set score = 'offered' where ticket_id = 1052
      - commit: Add the rating to the ticket metrics
        edit: {ticket_metrics: ["as met_target\nfrom timed t", "as met_target,\n    cast(s.score as integer) as score\nfrom timed t left join @desk.rating s using (ticket_id)"]}
    red: ticket_metrics
    expect: [{is: desk.rating / data / unparsable-value bad-value-in-source, trigger: commit}]
  The comment sync stops, and the tickets without a reply pass the threshold:
    steps: ["delete from desk.comment where _fivetran_synced = $at"]
    red: ticket_metrics.replies
    expect: [desk.comment / data dependency / missing-data late-data missing-parent]
  A commit renames a column of the staging model that three models read:
    steps: [{commit: Call the region what it is, edit: {stg_ticket: ["created_at, source_relation", "created_at as opened_at, source_relation as region"]}}]
    red: ticket_metrics status_summary
    expect: [stg_ticket / logic / code-change sql-error schema-change]
  One ticket names an agent whom the agent table lacks, either mistyped or not yet synced:
    steps: ["update desk_eu.ticket set assignee_id = 9, status = 'pending' where id = 1053"]
    red: ticket_enriched.handle
    expect:
      - either: [desk.agent / data dependency / missing-parent late-data missing-data, desk_eu.ticket / data / bad-value-in-source missing-parent]
