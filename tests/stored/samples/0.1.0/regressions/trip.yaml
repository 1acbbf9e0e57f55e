recording: "trip.recording.json"
version: 1
id: trip
input: Weather?
expect:
  tools:
  - forecast
  contains:
  - rain
