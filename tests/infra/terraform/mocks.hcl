mock_provider "google" {
  mock_resource "google_service_account" {
    defaults = {
      email = "mocked@acme-analytics.iam.gserviceaccount.com"
      name  = "projects/acme-analytics/serviceAccounts/mocked@acme-analytics.iam.gserviceaccount.com"
    }
  }
  mock_resource "google_logging_project_sink" {
    defaults = { writer_identity = "serviceAccount:service-1@gcp-sa-logging.iam.gserviceaccount.com" }
  }
}
