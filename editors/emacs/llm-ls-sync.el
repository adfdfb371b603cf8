;;; llm-ls-sync.el --- The server's copies of buffers  -*- lexical-binding: t -*-

;; SPDX-License-Identifier: MIT

;;; Commentary:

;; Keeps the server's copy of a buffer current, by sending the changed lines.
;; It also tells the server of the project, and of the files that are off.

;;; Code:

(require 'cl-lib)
(require 'llm-ls-server)
(require 'project)
(require 'url-util)

(defconst llm-ls-sync--language-ids
  '((c++ . "cpp") (conf-toml . "toml") (conf-unix . "ini") (conf-windows . "ini") (cperl . "perl") (ess-r . "r")
    (f90 . "fortran") (fundamental . "") (gfm . "markdown") (js . "javascript") (js-json . "json")
    (js-jsx . "javascriptreact") (js2 . "javascript") (lisp-interaction . "elisp") (makefile-automake . "makefile")
    (makefile-bsdmake . "makefile") (makefile-gmake . "makefile") (mhtml . "html") (nxml . "xml")
    (rjsx . "javascriptreact") (rustic . "rust") (tsx . "typescriptreact") (tuareg . "ocaml") (web . "html"))
  "The major modes whose names are not the server's for their languages.")

(defconst llm-ls-sync--unsendable "[^\u0001-\u000c\u000e-\ud7ff\ue000-\U0010ffff]"
  "Matches a CR, which would end a line in the server, and what JSON cannot hold.")

(cl-defstruct (llm-ls-sync--copy (:constructor llm-ls-sync--make-copy) (:copier nil))
  "What the server has of a buffer."
  uri root (version 1)
  (lines nil :documentation "The number of lines that it has.")
  (sent-tick nil :documentation "The buffer's tick when it was last sent.")
  (seen-tick nil :documentation "The tick up to which the hooks saw every change.")
  (head nil :documentation "The number of unchanged characters at the start.")
  (tail nil :documentation "The number of unchanged characters at the end."))

(defvar llm-ls-sync--copies nil "An alist of buffers and their copies.")
(defvar llm-ls-sync--root nil "The URI of the server's workspace.")
(defvar llm-ls-sync--off nil "The URIs of the files that are switched off.")

(defun llm-ls-sync--file-uri (file)
  "Return the URI of FILE."
  (let ((path (mapconcat #'url-hexify-string (split-string (expand-file-name file) "/") "/")))
    (cond ((file-remote-p file) (concat "tramp:" path))
          ((string-prefix-p "//" path) (concat "file:" path))
          (t (concat "file:///" (string-remove-prefix "/" path))))))

(defun llm-ls-sync--uri ()
  "Return the current buffer's URI."
  (if-let* ((file (buffer-file-name (buffer-base-buffer))))
      ;; An indirect buffer is a document of its own, with its file's path.
      (concat (llm-ls-sync--file-uri file)
              (when (buffer-base-buffer) (concat "#" (url-hexify-string (buffer-name)))))
    (concat "untitled:" (url-hexify-string (buffer-name)))))

(defun llm-ls-sync--project-uri ()
  "Return the URI of the current file's project or folder, if it is local."
  (when (and buffer-file-name (not (file-remote-p buffer-file-name)))
    (let ((project (project-current)))
      (llm-ls-sync--file-uri (directory-file-name (if project (project-root project) default-directory))))))

(defun llm-ls-sync--language-id ()
  "Return the server's name for the current buffer's language."
  (let ((name (replace-regexp-in-string "\\(-ts\\)?-mode\\'" "" (downcase (symbol-name major-mode)))))
    (alist-get (intern name) llm-ls-sync--language-ids name)))

(defun llm-ls-sync--text (start end)
  "Return the text from START to END, with a space for what cannot be sent."
  (let ((case-fold-search nil))
    (replace-regexp-in-string llm-ls-sync--unsendable " " (buffer-substring-no-properties start end) t t)))

(defun llm-ls-sync--line-start (position)
  "Return the start of the line at POSITION, whatever fields it has."
  (save-excursion
    (goto-char position)
    (forward-line 0)
    (point)))

(defun llm-ls-sync-position (position)
  "Return POSITION as the protocol gives it."
  (save-restriction
    (widen)
    (list :line (1- (line-number-at-pos position))
          :character (- position (llm-ls-sync--line-start position)))))

(defun llm-ls-sync--current ()
  "Return the current buffer's copy, or nil."
  (alist-get (current-buffer) llm-ls-sync--copies))

(defun llm-ls-sync--seen-all-p (copy)
  "Return non-nil if the hooks have seen every change since COPY was sent.
They miss those made through an indirect buffer, or with hooks inhibited."
  (eql (llm-ls-sync--copy-seen-tick copy) (buffer-chars-modified-tick)))

(defun llm-ls-sync--before-change (_start _end)
  "Note whether a change has been missed."
  (when-let* ((copy (llm-ls-sync--current)))
    (unless (llm-ls-sync--seen-all-p copy)
      (setf (llm-ls-sync--copy-seen-tick copy) nil))))

(defun llm-ls-sync--after-change (start end _old-length)
  "Note that the text from START to END is new."
  (when-let* ((copy (llm-ls-sync--current))
              ((llm-ls-sync--copy-seen-tick copy)))
    (setf (llm-ls-sync--copy-seen-tick copy) (buffer-chars-modified-tick))
    (cl-callf min (llm-ls-sync--copy-head copy) (1- start))
    (cl-callf min (llm-ls-sync--copy-tail copy) (- (buffer-size) (1- end)))))

(defun llm-ls-sync--note-sent (copy)
  "Note that COPY is now the same as the widened buffer."
  (setf (llm-ls-sync--copy-lines copy) (line-number-at-pos (point-max)))
  (setf (llm-ls-sync--copy-sent-tick copy) (buffer-chars-modified-tick))
  (setf (llm-ls-sync--copy-seen-tick copy) (buffer-chars-modified-tick))
  (setf (llm-ls-sync--copy-head copy) (buffer-size))
  (setf (llm-ls-sync--copy-tail copy) (buffer-size)))

(defun llm-ls-sync--change (copy)
  "Return the edit from COPY to the widened buffer."
  (if (not (llm-ls-sync--seen-all-p copy))
      (list :text (llm-ls-sync--text (point-min) (point-max)))
    (let* ((start (llm-ls-sync--line-start (1+ (llm-ls-sync--copy-head copy))))
           (last-changed (max start (- (point-max) (llm-ls-sync--copy-tail copy))))
           (end (save-excursion
                  (goto-char last-changed)
                  (forward-line)
                  (point)))
           (lines-below (- (line-number-at-pos (point-max)) (line-number-at-pos last-changed))))
      (list :range (list :start (llm-ls-sync-position start)
                         :end (list :line (- (llm-ls-sync--copy-lines copy) lines-below) :character 0))
            :text (llm-ls-sync--text start end)))))

(defun llm-ls-sync--send-changes (copy)
  "Send any edits that COPY lacks of the current buffer."
  (unless (eql (llm-ls-sync--copy-sent-tick copy) (buffer-chars-modified-tick))
    (save-restriction
      (widen)
      (let ((change (llm-ls-sync--change copy)))
        (llm-ls-sync--note-sent copy)
        (llm-ls-server-notify :textDocument/didChange
                              (list :textDocument (list :uri (llm-ls-sync--copy-uri copy)
                                                        :version (cl-incf (llm-ls-sync--copy-version copy)))
                                    :contentChanges (vector change)))))))

(defun llm-ls-sync--open ()
  "Send the current buffer, and return its copy."
  (let ((copy (llm-ls-sync--make-copy :uri (llm-ls-sync--uri) :root (llm-ls-sync--project-uri))))
    (push (cons (current-buffer) copy) llm-ls-sync--copies)
    (add-hook 'before-change-functions #'llm-ls-sync--before-change 90 t)
    ;; It runs first, or an edit made by another hook would pass as seen.
    (add-hook 'after-change-functions #'llm-ls-sync--after-change -90 t)
    (dolist (hook '(kill-buffer-hook change-major-mode-hook after-set-visited-file-name-hook))
      (add-hook hook #'llm-ls-sync-close nil t))
    (save-restriction
      (widen)
      (llm-ls-sync--note-sent copy)
      (llm-ls-server-notify :textDocument/didOpen
                            (list :textDocument (list :uri (llm-ls-sync--copy-uri copy)
                                                      :languageId (llm-ls-sync--language-id)
                                                      :version 1
                                                      :text (llm-ls-sync--text (point-min) (point-max))))))
    copy))

(defun llm-ls-sync-close ()
  "Make the server drop any copy of the current buffer."
  (remove-hook 'before-change-functions #'llm-ls-sync--before-change t)
  (remove-hook 'after-change-functions #'llm-ls-sync--after-change t)
  (when-let* ((copy (llm-ls-sync--current)))
    (setq llm-ls-sync--copies (assq-delete-all (current-buffer) llm-ls-sync--copies))
    (llm-ls-server-notify :textDocument/didClose (list :textDocument (list :uri (llm-ls-sync--copy-uri copy))))))

(defun llm-ls-sync--follow-project (root)
  "Make ROOT the only workspace, so that one project is no context for another."
  (unless (equal root llm-ls-sync--root)
    (cl-flet ((folders (uri) (if uri (vector (list :uri uri :name uri)) [])))
      (llm-ls-server-notify :workspace/didChangeWorkspaceFolders
                            (list :event (list :added (folders root) :removed (folders llm-ls-sync--root)))))
    (setq llm-ls-sync--root root)))

(defun llm-ls-sync-flush ()
  "Bring the server up to date, and return the parameters of a request at point."
  (let ((copy (or (llm-ls-sync--current) (llm-ls-sync--open))))
    (llm-ls-sync--follow-project (llm-ls-sync--copy-root copy))
    ;; Text that has left another buffer must leave the prompt too.
    (pcase-dolist (`(,buffer . ,each) llm-ls-sync--copies)
      (when (buffer-live-p buffer)
        (with-current-buffer buffer
          (llm-ls-sync--send-changes each))))
    (list :textDocument (list :uri (llm-ls-sync--copy-uri copy))
          :position (llm-ls-sync-position (point)))))

(defun llm-ls-sync-off-p ()
  "Return non-nil if the current buffer's file is switched off."
  (member (llm-ls-sync--uri) llm-ls-sync--off))

(defun llm-ls-sync--send-switches ()
  "Name the files that are off, or the server could read them from the disk."
  (llm-ls-server-notify :llm/switches (list :off (vconcat llm-ls-sync--off))))

(defun llm-ls-sync-switch (on)
  "Switch the current buffer's file ON, or else off."
  (let* ((uri (llm-ls-sync--uri))
         (others (remove uri llm-ls-sync--off))
         (off (if on others (cons uri others))))
    (unless (equal off llm-ls-sync--off)
      (setq llm-ls-sync--off off)
      (llm-ls-sync--send-switches))))

(defun llm-ls-sync--begin ()
  "Start afresh with a new server."
  (setq llm-ls-sync--copies nil)
  (setq llm-ls-sync--root nil)
  (llm-ls-sync--send-switches))

(add-hook 'llm-ls-server-ready-hook #'llm-ls-sync--begin -90)

(provide 'llm-ls-sync)
;;; llm-ls-sync.el ends here
