# The screen in German. To use it, copy it beside the configuration and set `screen.texts` there.
# For another language, translate the values. Whatever is left out stays English.

language: de

# The large line.
titles:
  place: Finger auflegen
  place_again: Erneut auflegen
  push_further: Weiter einschieben
  lay_flat: Finger flach auflegen
  hold_still: Still halten
  lift: Finger abheben
  welcome: Willkommen
  refused: Nicht erkannt
  try_again: Noch einmal
  wait: Bitte warten
  saving: Wird gespeichert
  enrolled: Finger gespeichert
  not_enrolled: Nicht gespeichert
  maintenance: Wartung
  out_of_order: Außer Betrieb

# The line below it.
details:
  place: Bis zum Anschlag einschieben
  push_further: Die Fingerspitze muss das Ende berühren
  lay_flat: Der ganze Finger muss aufliegen
  new_pose: Den Finger leicht nach links rollen
  other_pose: Jetzt leicht nach rechts rollen
  refused: Finger abheben und erneut versuchen
  wait: Nächster Versuch in {seconds} s
  enrolling: "Registrierung:"
  not_enrolled: Bitte an das Personal wenden
  maintenance: Gleich wieder bereit
  out_of_order: Bitte an das Personal wenden

# Why a finger is to be placed again.
hints:
  no_finger: Einen Finger gerade auflegen
  too_small: Einen größeren Finger ganz einschieben
  too_dark: Handschuh oder Pflaster abnehmen
  too_bright: Das Fenster ganz mit dem Finger bedecken
  hold_still: Bis zur Antwort still halten
  no_veins: Weniger drücken oder die Hand wärmen
  clean_window: Zuerst das Fenster abwischen
  not_live: Finger flach auflegen, helles Licht abschirmen
  too_slow: Der Scanner war zu langsam
  change_pose: Den Finger diesmal etwas mehr drehen
  different_finger: Jedes Mal denselben Finger verwenden
  other: Finger abheben und erneut auflegen
