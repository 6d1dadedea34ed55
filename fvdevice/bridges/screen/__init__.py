"""The kiosk's page: prompts become views, which a small server streams to the browser."""
