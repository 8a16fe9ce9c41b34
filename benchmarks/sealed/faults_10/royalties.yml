# A streaming service shares each day's revenue among rights holders. Import CTEs, staging views and macros.
builds: [9, 10]
config: |
  vars: {min_play_seconds: 30}
  models:
    royalties:
      staging: {+materialized: view}
      intermediate: {+materialized: table}
      marts: {+materialized: table}
sources:
  playback: {loaded_at_field: loaded_at}
  catalog: {loaded_at_field: loaded_at}
  billing: {loaded_at_field: loaded_at}
tables:
  catalog.tracks: >
    select code('GBKQX250', i) as isrc, code('Track ', i) as title, pick(i, ['pop', 'jazz', 'folk', 'rap']) as genre,
    240000 + rnd(i, 'length', 120000) as duration_ms, 'tracks_$ymd.xml' as file_name, $at as loaded_at
    from range(1, 25 + 2 * $n) t(i) where $n = 1 or i > 22 + 2 * $n
  catalog.rights_holders: >
    select i as holder_id, code(if(i <= 5, 'Label ', 'Publisher '), i) as holder_name, nth(i, ['EUR', 'GBP', 'USD']) as payout_currency,
    nth(i, [0.00, 0.00, 0.10, 0.15]) as withholding_rate, moment($day, i) as updated_at, $at as loaded_at
    from ids(1, 12) where $n = 1
  catalog.splits: >
    select 2 * i + side as split_id, code('GBKQX250', i) as isrc, if(side = 0, 1 + i % 5, 6 + i % 7) as holder_id,
    if(side = 0, 70 + 5 * (i % 3), 30 - 5 * (i % 3))::decimal(5, 2) as share_pct, $day as valid_from, null::date as valid_to,
    'splits_$ymd.csv' as file_name, $at as loaded_at
    from range(1, 25 + 2 * $n) t(i), range(2) s(side) where $n = 1 or i > 22 + 2 * $n
  playback.streams: >
    select token(i) as stream_id, 1 + rnd(i, 'listener', 300) as listener_id, code('GBKQX250', 1 + rnd(i, 'track', 24 + 2 * $n)) as isrc,
    nth(i, ['GB', 'DE', 'US', 'SE']) as country, nth(i, ['free', 'premium', 'family']) as plan,
    pick(i, ['ios', 'android', 'web']) as platform, false as played_offline, moment($day, i) as played_at,
    4000 + rnd(i, 'ms', 230000) as ms_played, 'streams_' || platform || '_$ymd.json' as file_name, $at as loaded_at
    from ids($n, 360) where rnd(i, 'kept', 20) > 0
  billing.revenue: >
    select $day as revenue_date, country, product, currency,
    (base * scale * (0.93 + rnd(concat($n, country), product, 140) / 1000))::decimal(12, 4) as net_amount,
    'revenue_' || lower(country) || '_$ymd.csv' as file_name, $at as loaded_at
    from (values ('GB', 'GBP', 0.85), ('DE', 'EUR', 1), ('US', 'USD', 1.1), ('SE', 'SEK', 11)) c(country, currency, scale),
    (values ('ads', 0.2), ('subscriptions', 0.9)) p(product, base)
  billing.fx_rates: >
    select $day as rate_date, currency, (rate * if(currency = 'EUR', 1, 0.995 + rnd($n, currency, 100) / 10000))::decimal(12, 6) as eur_per_unit,
    'fx_$ymd.csv' as file_name, $at as loaded_at
    from (values ('EUR', 1), ('GBP', 1.19), ('USD', 0.92), ('SEK', 0.091)) r(currency, rate)
updates: >
  update catalog.rights_holders set withholding_rate = 0.05, updated_at = $day + interval 11 hour, loaded_at = $at
  where holder_id = $n and $n > 1
files:
  seeds/territories.csv: |
    country,territory,royalty_share
    GB,United Kingdom,0.68
    DE,Germany,0.70
    US,United States,0.66
    SE,Sweden,0.70
  macros/royalty_math.sql: |
    {% macro to_eur(amount, rate) -%}
        cast({{ amount }} * {{ rate }} as decimal(18, 6))
    {%- endmacro %}

    {% macro as_fraction(percentage) -%}
        ({{ percentage }} / 100.0)
    {%- endmacro %}
  snapshots/rights_holders_snapshot.sql: |
    {% snapshot rights_holders_snapshot %}
    {{ config(unique_key='holder_id', strategy='timestamp', updated_at='updated_at') }}
    select * from @catalog.rights_holders
    {% endsnapshot %}
  models/staging/stg_streams.sql: |
    with source as (
        select * from @playback.streams
    ),

    renamed as (
        select
            stream_id,
            listener_id,
            isrc,
            country,
            plan,
            platform,
            played_at,
            cast(played_at as date) as played_on,
            ms_played / 1000.0 as seconds_played,
            loaded_at
        from source
    )

    select * from renamed
  models/staging/stg_tracks.sql: |
    with source as (
        select * from @catalog.tracks
    )

    select
        isrc,
        title,
        genre,
        duration_ms / 1000.0 as duration_seconds
    from source
  models/staging/stg_splits.sql: |
    with source as (
        select * from @catalog.splits
    )

    select
        split_id,
        isrc,
        holder_id,
        {{ as_fraction('share_pct') }} as share,
        valid_from,
        coalesce(valid_to, date '9999-12-31') as valid_to
    from source
  models/staging/stg_revenue.sql: |
    with source as (
        select * from @billing.revenue
    )

    select
        revenue_date,
        country,
        product,
        currency,
        net_amount
    from source
  models/staging/stg_fx_rates.sql: |
    with source as (
        select * from @billing.fx_rates
    )

    select rate_date, currency, eur_per_unit from source
  models/marts/fct_streams.sql: |
    {{ config(materialized='incremental', unique_key='stream_id') }}

    with streams as (
        select * from @stg_streams
        {% if is_incremental() %}
        where played_at > (select max(played_at) from {{ this }})
        {% endif %}
    ),

    final as (
        select
            stream_id,
            listener_id,
            isrc,
            country,
            plan,
            case
                when plan = 'free' then 'ads'
                when plan in ('premium', 'family') then 'subscriptions'
            end as product,
            played_at,
            played_on,
            seconds_played,
            seconds_played >= {{ var('min_play_seconds') }} as is_payable
        from streams
    )

    select * from final
  models/intermediate/int_track_plays.sql: |
    with streams as (
        select * from @fct_streams
    )

    select
        played_on,
        country,
        product,
        isrc,
        count(*) as plays
    from streams
    where is_payable
    group by 1, 2, 3, 4
  models/intermediate/int_royalty_pools.sql: |
    with revenue as (
        select * from @stg_revenue
    ),

    fx_rates as (
        select * from @stg_fx_rates
    ),

    territories as (
        select * from @territories
    ),

    converted as (
        select
            revenue.revenue_date,
            revenue.country,
            revenue.product,
            {{ to_eur('revenue.net_amount', 'fx_rates.eur_per_unit') }} as revenue_eur
        from revenue
        left join fx_rates
            on revenue.currency = fx_rates.currency
            and revenue.revenue_date = fx_rates.rate_date
    )

    select
        converted.*,
        territories.territory,
        converted.revenue_eur * territories.royalty_share as pool_eur
    from converted
    left join territories on converted.country = territories.country
  models/marts/fct_track_royalties.sql: |
    with plays as (
        select * from @int_track_plays
    ),

    pools as (
        select * from @int_royalty_pools
    ),

    rated as (
        select
            plays.*,
            pools.pool_eur / sum(plays.plays) over (
                partition by plays.played_on, plays.country, plays.product
            ) as eur_per_play
        from plays
        inner join pools
            on plays.played_on = pools.revenue_date
            and plays.country = pools.country
            and plays.product = pools.product
    )

    select *, plays * eur_per_play as royalty_eur from rated
  models/marts/fct_holder_earnings.sql: |
    with royalties as (
        select played_on, isrc, sum(royalty_eur) as royalty_eur
        from @fct_track_royalties
        group by 1, 2
    ),

    splits as (
        select * from @stg_splits
    )

    select
        royalties.played_on,
        royalties.isrc,
        splits.holder_id,
        splits.share,
        royalties.royalty_eur * splits.share as earned_eur
    from royalties
    inner join splits
        on royalties.isrc = splits.isrc
        and royalties.played_on between splits.valid_from and splits.valid_to
  models/marts/dim_rights_holders.sql: |
    with versions as (
        select * from @rights_holders_snapshot
    )

    select
        holder_id,
        holder_name,
        payout_currency,
        withholding_rate
    from versions
    where dbt_valid_to is null
  models/marts/holder_statements.sql: |
    with earnings as (
        select
            holder_id,
            date_trunc('month', played_on) as statement_month,
            sum(earned_eur) as gross_eur
        from @fct_holder_earnings
        group by 1, 2
    ),

    holders as (
        select * from @dim_rights_holders
    )

    select
        earnings.holder_id,
        earnings.statement_month,
        holders.holder_name,
        holders.payout_currency,
        earnings.gross_eur,
        earnings.gross_eur * (1 - holders.withholding_rate) as payable_eur
    from earnings
    left join holders on earnings.holder_id = holders.holder_id
  tests/assert_royalties_are_fully_paid_out.sql: |
    with owed as (
        select played_on, sum(royalty_eur) as owed_eur from @fct_track_royalties group by 1
    ),

    paid as (
        select played_on, sum(earned_eur) as paid_eur from @fct_holder_earnings group by 1
    )

    select owed.played_on, owed_eur, paid_eur
    from owed
    left join paid on owed.played_on = paid.played_on
    where abs(owed_eur - coalesce(paid_eur, 0)) > 0.001
tests:
  playback.streams:
    plan: [{set: {description: "The listener's plan. Marketing adds paid plans from time to time."}}]
    played_at: [{set: {description: "UTC. Offline plays are sent when the device next connects."}}]
  catalog.splits:
    valid_to: [{set: {description: "The first day on which the split no longer holds. Null while it is in force."}}]
  billing.revenue:
    net_amount: [{set: {description: "In whole units of the currency, after tax."}}]
  stg_streams: {stream_id: [unique], isrc: [not_null, {to: stg_tracks.isrc}]}
  stg_tracks: {isrc: [unique]}
  stg_splits: {split_id: [unique]}
  fct_streams: {_: [{rows_of: "@stg_streams"}], stream_id: [unique], product: [not_null]}
  int_royalty_pools: {_: [{key: [revenue_date, country, product]}], pool_eur: [not_null]}
  fct_track_royalties: {eur_per_play: [{range: [0.0001, 0.05]}]}
  dim_rights_holders: {holder_id: [unique], payout_currency: [{in: [EUR, GBP, USD]}]}
  holder_statements: {holder_name: [not_null]}
cases:
  The Android collector retries an upload from two days ago under a new name:
    steps:
      - >
        insert into playback.streams select * replace (replace(file_name, '.json', '_retry1.json') as file_name, $at as loaded_at)
        from playback.streams where platform = 'android' and played_at::date = $day - 2
    red: stg_streams.stream_id
    expect: [playback.streams / data / redelivered-batch duplicate-in-source]
  A catalogue changes hands, and the join takes the end of a split as inclusive:
    steps:
      - >
        insert into catalog.splits select split_id + 1000, isrc, 4, share_pct, $day, null, 'splits_$ymd.csv', $at
        from catalog.splits where holder_id = 2 and valid_from < $day
      - update catalog.splits set valid_to = $day, file_name = 'splits_$ymd.csv', loaded_at = $at where holder_id = 2 and valid_from < $day
    red: assert_royalties_are_fully_paid_out
    expect: [{is: fct_holder_earnings / logic / join-fan-out date-boundary join-mismatch wrong-expression, trigger: catalog.splits}]
  The US revenue file comes in cents, on the day of a harmless commit to the pools:
    steps:
      - update billing.revenue set net_amount = net_amount * 100 where country = 'US' and revenue_date = $day
      - commit: Keep the billing currency on each pool
        edit: {int_royalty_pools: ["revenue.product,", "revenue.product,\n        revenue.currency,"]}
    red: fct_track_royalties.eur_per_play
    expect: [billing.revenue / data / unit-change]
  A commit reads every version of a rights holder:
    steps:
      - commit: Show when a holder's terms began
        edit: {dim_rights_holders: ["withholding_rate\nfrom versions\nwhere dbt_valid_to is null", "withholding_rate,\n    dbt_valid_from as terms_since\nfrom versions\nwhere dbt_valid_from is not null"]}
    red: dim_rights_holders.holder_id
    expect: [dim_rights_holders / logic / code-change wrong-grain wrong-expression]
  An iOS release stops sending the ISRC from the afternoon on:
    steps:
      - update playback.streams set isrc = null where platform = 'ios' and played_at > $day + interval 15 hour and rnd(stream_id, 'updated', 3) > 0
    red: stg_streams.isrc
    expect: [playback.streams / data / null-in-source]
  Offline plays arrive days after they happened, behind the watermark:
    steps:
      - >
        insert into playback.streams
        select * replace (token(stream_id) as stream_id, true as played_offline, played_at - to_days(2 + rnd(stream_id, 'ago', 2)::int) as played_at)
        from playback.streams where loaded_at = $at and plan <> 'free' and platform <> 'web' and isrc < 'GBKQX2500025' and rnd(stream_id, 'offline', 5) = 0
    red: fct_streams
    expect: [{is: fct_streams / logic / late-rows-behind-watermark wrong-watermark-column, trigger: playback.streams}]
  The day's exchange rates are cut off after two currencies:
    steps: ["delete from billing.fx_rates where rate_date = $day and currency in ('USD', 'SEK')"]
    red: int_royalty_pools.pool_eur
    expect: [billing.fx_rates / data / missing-data missing-parent late-data]
  A commit renames a staging column that a model below still reads:
    steps:
      - commit: Name the rate as the finance team does
        edit: {stg_fx_rates: ["eur_per_unit from", "eur_per_unit as rate_to_eur from"]}
    red: int_royalty_pools
    expect: [stg_fx_rates int_royalty_pools / logic / code-change sql-error code-error schema-change]
  A student plan is launched, and the mapping to products has no branch for it:
    steps:
      - update playback.streams set plan = 'student' where loaded_at = $at and plan = 'premium' and listener_id % 5 = 0
    red: fct_streams.product
    expect: [{is: fct_streams / logic / unhandled-case, trigger: playback.streams}]
  With no run on record, a macro rounds shares to one decimal, and a harmless commit follows:
    record: false
    steps:
      - commit: Return exact decimals from the royalty macros
        edit: {royalty_math: ["({{ percentage }} / 100.0)", "cast({{ percentage }} / 100.0 as decimal(9, 1))"]}
      - commit: Trim track titles
        edit: {stg_tracks: ["    title,", "    trim(title) as title,"]}
    red: assert_royalties_are_fully_paid_out
    expect: [stg_splits as_fraction / logic / code-change wrong-expression]
  A holder's currency is typed as a symbol, and a commit joins each earlier exchange rate:
    steps:
      - update catalog.rights_holders set payout_currency = '£', updated_at = $day + interval 14 hour, loaded_at = $at where holder_id = 4
      - commit: Fall back on earlier exchange rates
        edit: {int_royalty_pools: ["revenue.revenue_date = fx_rates.rate_date", "revenue.revenue_date >= fx_rates.rate_date"]}
    red: dim_rights_holders.payout_currency int_royalty_pools
    expect:
      - catalog.rights_holders / data / bad-value-in-source
      - int_royalty_pools / logic / code-change join-fan-out
