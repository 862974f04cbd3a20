# Added to each pipeline stack.
output "holds" {
  value = {
    exports_are_pushed_to_on_export = google_pubsub_subscription.on_export.push_config[0].push_endpoint == google_cloudfunctions2_function.on_export.service_config[0].uri

    completions_reach_on_run_finished = google_logging_project_sink.runs.destination == "pubsub.googleapis.com/${google_pubsub_subscription.on_run_finished.topic}"

    the_archive_is_named_for_its_content = strcontains(
      google_storage_bucket_object.archive.name,
      substr(filesha256(google_storage_bucket_object.archive.source), 0, 16),
    )

    placeholders_stay_text = startswith(
      google_monitoring_alert_policy.coordinator.documentation[0].content,
      "$${metric.label.property}",
    )
  }
}
