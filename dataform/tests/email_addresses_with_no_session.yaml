description: Events with no session are summed by their masked country, and each counts once as having an address.
events:
  - &campaign
    at: 2024-03-01 10:00
    user: app
    name: campaign_details
    session: null
    params: {page_referrer: "https://mail.example/?to=jane@example.com"}
    fields: {geo: {country: jane@example.com}}
  - {<<: *campaign, at: 2024-03-01 10:01, fields: {geo: {country: joe@example.com}}}
  - {<<: *campaign, at: 2024-03-01 10:02, fields: {geo: {country: France}}}
expect:
  session_days:
    - {session_key: null, event_count: 2, events_with_email: 2}
    - {session_key: null, event_count: 1, events_with_email: 1}
